import type { Logger } from '../../common/logger.ts';
import { repeat } from '../../common/repeat.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Transaction } from '../../db/transaction.ts';
import { attempt, type Means } from './attempt.ts';
import { channelOf, claim, dueLanes, type Lane, pruneDeliveries, queueDeliveries } from './store.ts';
import { channels } from './tables.ts';

const POLL_MS = 1000;
const PRUNE_MS = 600_000;

/**
 * Queues and sends notifications, and returns the function that ends this. Each channel has a loop of its own
 * with one delivery in flight, which holds no database connection, so a dead channel keeps only itself waiting.
 */
export function startCourier(means: Means, ledger: Ledger, logger: Logger) {
  const { db } = means;
  const loops = new Map<string, Promise<void>>();
  const inFlight = new Set<AbortController>();
  const queued = new WeakMap<Transaction, Lane[]>();
  const report = (err: unknown) => logger.debug({ err }, 'Cannot work on notifications');
  let stopped = false;

  async function drain(lane: Lane) {
    const [channel] = await db.select().from(channels).where(channelOf(lane));
    while (channel && !stopped) {
      const delivery = await claim(db, lane);
      if (!delivery || stopped) return;
      const cut = new AbortController();
      inFlight.add(cut);
      const settled = await attempt(means, channel, delivery, cut).finally(() => inFlight.delete(cut));
      if (!settled?.lastError) continue;
      const { id: deliveryId, channelId, status, lastError } = settled;
      logger.warn({ channelId, deliveryId, status, cause: lastError }, 'A notification was not delivered');
    }
  }

  function wake(lanes: readonly Lane[] = []) {
    for (const lane of lanes) {
      if (stopped || loops.has(lane.channelId)) continue;
      const loop = drain(lane).catch(report);
      loops.set(
        lane.channelId,
        loop.finally(() => loops.delete(lane.channelId)),
      );
    }
  }

  ledger.beforeCommit(async (tx) => {
    const deliveries = await queueDeliveries(tx);
    if (deliveries.length > 0) queued.set(tx, deliveries);
  });
  ledger.on('commit', (tx) => wake(queued.get(tx)));
  const stopPolling = repeat(POLL_MS, () => dueLanes(db).then(wake), report);
  const stopPruning = repeat(PRUNE_MS, () => pruneDeliveries(db), report);

  return async () => {
    stopped = true;
    for (const cut of inFlight) cut.abort(new Error('The server stopped before an answer came.'));
    await Promise.all([stopPolling(), stopPruning(), ...loops.values()]);
  };
}
