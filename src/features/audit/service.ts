import { and, eq } from 'drizzle-orm';
import { z } from 'zod';
import { authorize } from '../../auth/caller.ts';
import { badInput, notFound } from '../../common/errors.ts';
import { sequenceOf } from '../../common/ids.ts';
import { identifier, type Maybe, optional, remark, validate, wholeNumber } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import type { Period } from '../../db/logs.ts';
import { change } from '../../service/change.ts';
import { matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { optionalAgentId } from '../agents/store.ts';
import { decisions } from '../decisions/tables.ts';
import { sessions } from '../sessions/tables.ts';
import { fieldsOf, type Log, toLine } from './format.ts';
import { pageEnd, readPage, readStretch } from './pages.ts';
import { erasePage } from './store.ts';

export async function planExport({ db, caller }: Context, log: Log, period: Period) {
  authorize(caller, `${log}:read`);
  if (period.since && period.until && period.since >= period.until) throw badInput('until', 'must be later than since');
  return { ...(await readStretch(db, log, caller.organizationId, period)), fields: fieldsOf(log) };
}

const place = wholeNumber(0, Number.MAX_SAFE_INTEGER);
const rangeSchema = z.object({ after: place, through: place });

export async function exportPage({ db, caller }: Context, log: Log, range: z.input<typeof rangeSchema>) {
  authorize(caller, `${log}:read`);
  const { organizationId } = caller;
  const { through, rows } = await readPage(db, log, { organizationId, ...validate(rangeSchema, range) });
  return { through, lines: rows.map(toLine).join('') };
}

const selectionSchema = z
  .object({
    decisionIds: optional(z.array(identifier).min(1, 'must not be empty').max(1000, 'must be at most 1000')),
    sessionId: optional(identifier),
    agentId: optional(identifier),
    before: optional(z.date()),
  })
  .refine((given) => Object.values(given).some(Boolean), 'must name decisionIds, sessionId, agentId or before');

/** A mistyped id must not pass for an erasure that found nothing left to do. */
async function mustExist({ db, caller }: Context, decisionIds: Maybe<string[]>, sessionId: Maybe<string>) {
  const { organizationId } = caller;
  if (sessionId) {
    const own = and(eq(sessions.organizationId, organizationId), eq(sessions.id, sessionId));
    if ((await db.$count(sessions, own)) === 0) throw notFound('session', sessionId);
  }
  if (!decisionIds) return;
  const rows = await db
    .select({ id: decisions.id })
    .from(decisions)
    .where(and(eq(decisions.organizationId, organizationId), among(decisions.sequence, decisionIds.map(sequenceOf))));
  const found = new Set(rows.map(({ id }) => id));
  const unknown = decisionIds.find((id) => !found.has(id));
  if (unknown) throw notFound('decision', unknown);
}

/** Each page commits by itself, so the lock is never held for long. */
export async function eraseArguments(ctx: Context, input: { reason?: Maybe<string> }) {
  const { db, caller } = ctx;
  authorize(caller, 'arguments:erase');
  const { decisionIds, sessionId, before, ...given } = validate(selectionSchema, input);
  const agentId = (await optionalAgentId(db, caller, given.agentId)) ?? undefined;
  await mustExist(ctx, decisionIds, sessionId);
  const why = { sessionId, agentId, before, reason: await remark(input.reason, 'reason') };
  const which = and(
    decisionIds && among(decisions.sequence, decisionIds.map(sequenceOf)),
    matching(decisions.sessionId, sessionId),
    matching(decisions.agentId, agentId),
  );

  const left = await readStretch(db, 'decisions', caller.organizationId, { until: before });
  let count = 0;
  while (left.after < left.through) {
    const page = { ...left, through: await pageEnd(db, 'decisions', left, which) };
    count += await change(ctx, 'arguments:erase', (tx) => erasePage(tx, caller.actor, page, which, why));
    left.after = page.through;
  }
  return { count };
}
