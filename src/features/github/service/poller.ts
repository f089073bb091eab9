import { repeat } from '../../../common/repeat.ts';
import type { Services } from '../../../service/context.ts';
import { claim, dueSyncs } from '../store.ts';
import { runRound } from './round.ts';

const POLL_MS = 1000;

/** Runs the rounds that are due, each organization's apart from the others'. Returns the function that ends this. */
export function startGitHubSync(services: Services, report: (error: unknown) => void) {
  const rounds = new Map<Promise<void>, AbortController>();

  async function startDue() {
    for (const { organizationId } of await dueSyncs(services.db)) {
      const sync = await claim(services.db, organizationId);
      if (!sync) continue;
      const cut = new AbortController();
      const round: Promise<void> = runRound(services, sync, cut.signal)
        .catch(report)
        .finally(() => rounds.delete(round));
      rounds.set(round, cut);
    }
  }

  // A lost database is reported elsewhere, and not each second.
  const stopPolling = repeat(POLL_MS, startDue, () => {});
  return async () => {
    await stopPolling();
    for (const cut of rounds.values()) cut.abort();
    await Promise.all(rounds.keys());
  };
}
