import type { Caller } from '../auth/caller.ts';
import { notFound } from '../common/errors.ts';
import type { Maybe } from '../common/validate.ts';
import type { Db } from '../db/database.ts';
import { readClock } from '../db/logs.ts';
import { demandOf, explain } from '../engine/decide.ts';
import { callJob, screenCalls } from './jobs.ts';
import { prepare, readFacts } from './slices/index.ts';

const FRESH_SESSION = 'fresh';

/** What each gate would say of a call now. Nothing is locked, logged or charged. */
export async function dryRun(
  db: Db,
  caller: Caller,
  agentId: string,
  input: { sessionId?: Maybe<string>; tool: string; arguments?: unknown },
) {
  const call = callJob(caller, { ...input, sessionId: input.sessionId ?? FRESH_SESSION }, agentId);
  await screenCalls([call]);
  const facts = await readFacts(db, caller.organizationId, [call]);
  if (!input.sessionId) facts.sessions.set(FRESH_SESSION, { agentId, ended: false });
  if (facts.sessions.get(call.sessionId)?.agentId !== agentId) throw notFound('session', call.sessionId);
  const now = await readClock(db);
  await prepare(db, facts, [demandOf(facts, facts, call, now)], now);
  return explain(facts, facts, call, now);
}
