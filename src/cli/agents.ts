import { request } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { type Format, show } from './output.ts';
import { PAGE_SIZE, page, readAll } from './pages.ts';
import { table } from './table.ts';
import { ago } from './words.ts';

interface Activity {
  agent: { id: string; handle: string; name: string; status: string; tier: string; lastSeenAt: string | null };
  calls: number;
  refusals: number;
  errors: number;
  tokens: number;
  costUsd: number;
}

const ACTIVITY = `query($after: String, $windowSeconds: Int) {
  list: agentActivity(first: ${PAGE_SIZE}, after: $after, windowSeconds: $windowSeconds)
    ${page('agent { id handle name status tier lastSeenAt } since calls refusals errors tokens costUsd')}
}`;

export async function agents({ minutes, top, ...format }: Format & { minutes: number; top?: number }) {
  const connection = personConnection();
  const [ranked, { pauseAll }] = await Promise.all([
    readAll<Activity>(connection, ACTIVITY, { windowSeconds: minutes * 60 }, top),
    request<{ pauseAll: { paused: boolean } }>(connection, '{ pauseAll { paused } }'),
  ]);
  const rows = ranked.map(({ agent, ...activity }) => ({ ...agent, ...activity }));
  show(format, rows, () => {
    if (rows.length === 0) return ['There are no agents. `checkrein setup FILE` creates some.'];
    const lines = table(
      rows.map((row) => ({
        AGENT: row.handle,
        STATUS: row.status.toLowerCase(),
        TIER: row.tier.toLowerCase(),
        SEEN: row.lastSeenAt ? ago(row.lastSeenAt) : 'never',
        CALLS: row.calls,
        REFUSED: row.refusals,
        ERRORS: row.errors,
        TOKENS: row.tokens,
        SPEND: `$${row.costUsd.toFixed(2)}`,
      })),
    );
    return pauseAll.paused ? ['Every agent is paused, whatever its own status.', '', ...lines] : lines;
  });
}
