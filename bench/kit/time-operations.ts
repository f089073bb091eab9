import { test } from 'vitest';
import { Admin } from '../../test/kit/organization.ts';
import { OWNER_KEY } from '../../test/kit/processes.ts';
import { growEverything } from './grow.ts';
import { OPERATIONS, tidy } from './operations.ts';
import { median, table, timed } from './report.ts';
import { withServer } from './server.ts';

const AGENTS = { small: 200, large: 20_000 };
const ROUNDS = 3;
/** No round of an operation starts later than this after its first. */
const PATIENCE_MS = 2000;
const SHOWN = 15;

const withOrganization = (agents: number, work) =>
  withServer(async (url: string, installation) => {
    const admin = new Admin(url, OWNER_KEY);
    await admin.registerTools();
    return work({ admin, veteran: await growEverything(admin, installation, agents) });
  });

async function compare(organizations, operations) {
  const rows = [];
  for (const [name, prepare] of operations) {
    const [small, large] = [[], []];
    const deadline = performance.now() + PATIENCE_MS;
    while (large.length < ROUNDS && performance.now() < deadline) {
      for (const [i, times] of [small, large].entries()) {
        const work = prepare(organizations[i]).then(timed);
        times.push(await work.catch((cause) => Promise.reject(new Error(`${name} failed`, { cause }))));
        await tidy(organizations[i], name);
      }
    }
    rows.push([name, median(small), median(large), median(large) / median(small)]);
  }
  return rows;
}

test('every operation', async () => {
  const rows = await withOrganization(AGENTS.large, (large) =>
    withOrganization(AGENTS.small, (small) => compare([small, large], OPERATIONS)),
  );
  const header = ['Operation', `With ${AGENTS.small} agents, ms`, `With ${AGENTS.large}, ms`, 'Ratio'];
  const top = (column: number) => rows.toSorted((a, b) => b[column] - a[column]).slice(0, SHOWN);
  table(`The slowest of ${rows.length} operations`, header, top(2));
  table('Those that grow the most', header, top(3));
  const middle = (column: number) => median(rows.map((row) => row[column]));
  table('The median operation', header.slice(1), [[1, 2, 3].map(middle)]);
});
