import type { Caller } from '../auth/caller.ts';
import { notFound } from '../common/errors.ts';
import type { Maybe } from '../common/validate.ts';
import { readClock } from '../db/logs.ts';
import { Case } from '../engine/case.ts';
import { demandOf, explain } from '../engine/decide.ts';
import type { Reach } from '../features/flow-sessions/externals.ts';
import { activeVersionId } from '../features/flow-sessions/store.ts';
import { callJob, screenCalls } from './jobs.ts';
import { Memory } from './memory.ts';
import { inquire, lackOf } from './slices/flow.ts';
import { load, prepare } from './slices/index.ts';

const FRESH_SESSION = 'fresh';

/** What each gate would say of a call now. Nothing is locked, logged or charged, but externals are asked. */
export async function dryRun(
  reach: Reach,
  caller: Caller,
  agentId: string,
  input: { sessionId?: Maybe<string>; tool: string; arguments?: unknown },
) {
  const call = callJob(caller, { ...input, sessionId: input.sessionId ?? FRESH_SESSION }, agentId);
  await screenCalls([call]);
  const { db } = reach;
  const { organizationId } = caller;
  const facts = new Memory(organizationId);
  if (!input.sessionId) {
    const flowVersionId = await activeVersionId({ db, organizationId });
    facts.sessions.set(FRESH_SESSION, { agentId, ended: false, flowVersionId });
  }
  await load(db, facts, [call]);
  if (facts.sessions.get(call.sessionId)?.agentId !== agentId) throw notFound('session', call.sessionId);
  const now = await readClock(db);
  await prepare(db, facts, [demandOf(new Case(facts, facts, call, now))], now);
  for (;;) {
    const explanation = explain(facts, facts, call, now);
    const lack = lackOf(facts, call, explanation);
    if (!lack) return explanation;
    await inquire(reach, call, lack);
  }
}
