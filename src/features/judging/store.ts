import { and, asc, eq, lt, lte, sql } from 'drizzle-orm';
import { newId } from '../../common/ids.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Judgement, judgements, judgingDays } from './tables.ts';

/** How long a node has a judgement to itself. */
export const LEASE_SECONDS = 75;
const KEPT_SECONDS = 30 * 86_400;

const isPending = sql`${judgements.status} = 'PENDING'`;
const isDue = and(isPending, lte(judgements.dueAt, sql`now()`));
const inSeconds = (seconds: number) => sql`now() + make_interval(secs => ${seconds})`;
const today = sql`to_char(now() at time zone 'UTC', 'YYYY-MM-DD')`;

/** The transactions that queued something, so that their node can start on it at once. */
export const queuing = new WeakSet<Transaction>();

/** Commits with the decision. */
export function queueJudgement(tx: Transaction, about: Pick<Judgement, 'ruleId' | 'agentId' | 'decisionId'>) {
  queuing.add(tx);
  tx.append(judgements, {
    ...about,
    organizationId: tx.organizationId,
    id: newId('Judgement'),
    status: 'PENDING',
    reason: null,
    policyVersionId: null,
    interventionId: null,
    tokens: 0,
    attempts: 0,
    dueAt: tx.now,
    createdAt: tx.now,
  });
}

// What follows changes no policy, so it stays off the organization's lock.

export const dueOrganizations = (db: Db) =>
  db.selectDistinct({ organizationId: judgements.organizationId }).from(judgements).where(isDue);

/** Leases the judgement that has been due longest. */
export async function claim(db: Db, organizationId: string) {
  const ours = eq(judgements.organizationId, organizationId);
  const next = db
    .select({ id: judgements.id })
    .from(judgements)
    .where(and(ours, isDue))
    .orderBy(asc(judgements.dueAt), asc(judgements.id))
    .limit(1)
    .for('update', { skipLocked: true });
  const [claimed] = await db
    .update(judgements)
    .set({ attempts: sql`${judgements.attempts} + 1`, dueAt: inSeconds(LEASE_SECONDS) })
    .where(and(ours, eq(judgements.id, sql`(${next})`)))
    .returning();
  return claimed;
}

export const rowOf = ({ organizationId, id }: Judgement) =>
  and(eq(judgements.organizationId, organizationId), eq(judgements.id, id));

/** True until the judgement is settled or claimed again. */
export const stillLeased = (judgement: Judgement) =>
  and(rowOf(judgement), eq(judgements.attempts, judgement.attempts), isPending);

export const postpone = async (db: Db, judgement: Judgement, seconds: number, reason: string, tokens: number) =>
  db
    .update(judgements)
    .set({ dueAt: inSeconds(seconds), reason, tokens: judgement.tokens + tokens })
    .where(stillLeased(judgement));

/** Takes tokens from today's cap if all of them fit, in one statement. Returns the way to put what was really spent. */
export async function reserve(db: Db, organizationId: string, tokens: number, cap: number) {
  if (tokens > cap) return undefined;
  const plus = (more: number) => sql`${judgingDays.tokens} + ${more}`;
  const [taken] = await db
    .insert(judgingDays)
    .values({ organizationId, day: today, tokens })
    .onConflictDoUpdate({
      target: [judgingDays.organizationId, judgingDays.day],
      set: { tokens: plus(tokens) },
      setWhere: sql`${plus(tokens)} <= ${cap}`,
    })
    .returning();
  if (!taken) return undefined;
  const thatDay = and(eq(judgingDays.organizationId, organizationId), eq(judgingDays.day, taken.day));
  return async (spent: number) =>
    db
      .update(judgingDays)
      .set({ tokens: plus(spent - tokens) })
      .where(thatDay);
}

export async function spentToday(db: Db, organizationId: string) {
  const [row] = await db
    .select()
    .from(judgingDays)
    .where(and(eq(judgingDays.organizationId, organizationId), eq(judgingDays.day, today)));
  return row?.tokens ?? 0;
}

export const pruneJudgements = async (db: Db) =>
  db.delete(judgements).where(and(lt(judgements.createdAt, inSeconds(-KEPT_SECONDS)), sql`not ${isPending}`));
