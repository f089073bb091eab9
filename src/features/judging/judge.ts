import type { Logger } from '../../common/logger.ts';
import { getOrCreate } from '../../common/maps.ts';
import { repeat } from '../../common/repeat.ts';
import type { Ledger } from '../../db/ledger.ts';
import { attempt, type Means } from './attempt.ts';
import { settle } from './settle.ts';
import { claim, dueOrganizations, postpone, pruneJudgements, queuing } from './store.ts';

const POLL_MS = 1000;
const PRUNE_MS = 600_000;

/** For each organization on each node, so that a slow model keeps only its own organization waiting. */
const AT_ONCE = 4;

/** Works off the queued judgements, and returns the function that ends this. */
export function startJudge(means: Means, ledger: Ledger, logger: Logger) {
  const { db } = means;
  const lanes = new Map<string, Set<Promise<void>>>();
  const stopping = new AbortController();
  const { signal } = stopping;

  async function drain(organizationId: string) {
    while (!signal.aborted) {
      const judgement = await claim(db, organizationId);
      if (!judgement) return;
      wake(organizationId);
      const finding = await attempt(means, judgement, signal);
      if (finding.status !== 'PENDING') await ledger.write(organizationId, (tx) => settle(tx, judgement, finding));
      else await postpone(db, judgement, 10 ** (judgement.attempts - 1), finding.reason, finding.tokens ?? 0);
    }
  }

  function wake(organizationId: string) {
    const lane = getOrCreate(lanes, organizationId, () => new Set<Promise<void>>());
    if (signal.aborted || lane.size >= AT_ONCE) return;
    const loop: Promise<void> = drain(organizationId)
      .catch((err) => logger.warn({ err }, 'Cannot judge a call'))
      .finally(() => lane.delete(loop));
    lane.add(loop);
  }

  async function poll() {
    for (const { organizationId } of await dueOrganizations(db)) wake(organizationId);
  }

  ledger.on('commit', (tx) => queuing.has(tx) && wake(tx.organizationId));
  const report = (err: unknown) => logger.debug({ err }, 'Cannot look after judgements');
  const stopPolling = repeat(POLL_MS, poll, report);
  const stopPruning = repeat(PRUNE_MS, () => pruneJudgements(db), report);

  return async () => {
    stopping.abort();
    await Promise.all([stopPolling(), stopPruning(), ...[...lanes.values()].flatMap((lane) => [...lane])]);
  };
}
