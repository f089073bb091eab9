import { and, asc, eq, lt, lte, sql } from 'drizzle-orm';
import { newId } from '../../common/ids.ts';
import { distinct, indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Event } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import { agents } from '../agents/tables.ts';
import type { Severity } from '../interventions/tables.ts';
import { NOTICES } from './notices.ts';
import { channels, type Delivery, deliveries, type Notice } from './tables.ts';

/** How long a node has a delivery to itself. */
export const LEASE_SECONDS = 15;
const KEPT_SECONDS = 30 * 86_400;

const RANK: Record<Severity, number> = { LOW: 0, MEDIUM: 1, HIGH: 2, CRITICAL: 3 };

/** One channel's deliveries. */
export type Lane = Pick<Delivery, 'organizationId' | 'channelId'>;

/** Written out, so that the partial index serves it. */
export const isPending = sql`${deliveries.status} = 'PENDING'`;
const isDue = and(isPending, lte(deliveries.dueAt, sql`now()`));
const inSeconds = (seconds: number) => sql`now() + make_interval(secs => ${seconds})`;

export const inLane = ({ organizationId, channelId }: Lane) =>
  and(eq(deliveries.organizationId, organizationId), eq(deliveries.channelId, channelId));

export const channelOf = ({ organizationId, channelId }: Lane) =>
  and(eq(channels.organizationId, organizationId), eq(channels.id, channelId));

export const newDelivery = (channelId: string, event: Event, notice: Notice): Delivery => ({
  organizationId: event.organizationId,
  id: newId('NotificationDelivery'),
  channelId,
  eventId: event.id,
  notice,
  status: 'PENDING',
  attempts: 0,
  dueAt: event.createdAt,
  lastError: null,
  createdAt: event.createdAt,
  deliveredAt: null,
});

async function readAgents(tx: Transaction, ids: string[]) {
  const where = and(eq(agents.organizationId, tx.organizationId), among(agents.id, distinct(ids)));
  return indexBy(await tx.db.select().from(agents).where(where), ({ id }): string | null => id);
}

/** Queues what the transaction's events call for, to commit with them. With nothing to tell, it runs no SQL. */
export async function queueDeliveries(tx: Transaction): Promise<Delivery[]> {
  const news = tx.events.flatMap((event) => {
    const notice = NOTICES[event.type]?.(event);
    return notice ? { event, notice } : [];
  });
  if (news.length === 0) return [];
  const listening = await tx.db
    .select({ id: channels.id, minSeverity: channels.minSeverity })
    .from(channels)
    .where(and(eq(channels.organizationId, tx.organizationId), eq(channels.enabled, true)));
  if (listening.length === 0) return [];
  const concerned = await readAgents(
    tx,
    news.flatMap(({ event }) => event.agentId ?? []),
  );
  const queued = news.flatMap(({ event, notice }) => {
    const { agentId } = event;
    const facts = { agent: concerned.get(agentId)?.handle, ...notice.facts, agentId };
    return listening
      .filter(({ minSeverity }) => RANK[notice.severity] >= RANK[minSeverity])
      .map(({ id }) => newDelivery(id, event, { ...notice, facts }));
  });
  for (const delivery of queued) tx.append(deliveries, delivery);
  return queued;
}

// What follows changes one delivery's progress and no policy, so it stays off the organization's lock.

/** Skips along the index from one channel's earliest delivery to the next's, so a dead one's backlog is not read. */
export function dueLanes(db: Db): Promise<Lane[]> {
  const earliest = sql`select organization_id, channel_id, due_at from ${deliveries} where ${isPending}`;
  return db.execute<Lane>(sql`
    with recursive lane as (
      (${earliest} order by 1, 2, 3 limit 1)
      union all
      select next.* from lane, lateral (
        ${earliest} and (organization_id, channel_id) > (lane.organization_id, lane.channel_id) order by 1, 2, 3 limit 1
      ) next
    )
    select organization_id as "organizationId", channel_id as "channelId" from lane where due_at <= now()`);
}

/** Leases the delivery that has been due longest. */
export async function claim(db: Db, lane: Lane) {
  const next = db
    .select({ id: deliveries.id })
    .from(deliveries)
    .where(and(inLane(lane), isDue))
    .orderBy(asc(deliveries.dueAt), asc(deliveries.id))
    .limit(1)
    .for('update', { skipLocked: true });
  const [claimed] = await db
    .update(deliveries)
    .set({ attempts: sql`${deliveries.attempts} + 1`, dueAt: inSeconds(LEASE_SECONDS) })
    // With `=` the subquery runs once; with `in` the planner may run it again and claim more.
    .where(and(inLane(lane), eq(deliveries.id, sql`(${next})`)))
    .returning();
  return claimed;
}

/** Records how an attempt ended, unless the delivery was cancelled or claimed again meanwhile. */
export async function settle(db: Db, delivery: Delivery, failure: string | null, retrySeconds: number | undefined) {
  const outcome =
    failure === null
      ? { status: 'DELIVERED' as const, deliveredAt: sql`now()` }
      : retrySeconds === undefined
        ? { status: 'FAILED' as const }
        : { dueAt: inSeconds(retrySeconds) };
  const [settled] = await db
    .update(deliveries)
    .set({ ...outcome, lastError: failure })
    .where(and(inLane(delivery), eq(deliveries.id, delivery.id), eq(deliveries.attempts, delivery.attempts), isPending))
    .returning();
  return settled;
}

export const pruneDeliveries = async (db: Db) =>
  db.delete(deliveries).where(lt(deliveries.createdAt, inSeconds(-KEPT_SECONDS)));
