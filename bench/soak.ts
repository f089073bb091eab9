import { checking } from './kit/checks.ts';
import { createFleet } from './kit/fleet.ts';
import { load } from './kit/load.ts';
import { table } from './kit/report.ts';
import { memoryOf } from './kit/server.ts';

const MINUTES = 10;

export async function run(url: string, _, server) {
  const open = checking(url, await createFleet(url, 1000));
  const start = performance.now();
  const rows = [];
  let decisions = 0;
  for (let minute = 1; minute <= MINUTES; minute++) {
    while (performance.now() - start < minute * 60_000) decisions += (await load(64, open)).answers;
    const { heapUsed, rss } = await memoryOf(server);
    rows.push([minute, decisions, heapUsed / 2 ** 20, rss / 2 ** 20]);
  }
  table('Memory under load', ['Minute', 'Decisions so far', 'Live heap, MiB', 'Resident, MiB'], rows);
}
