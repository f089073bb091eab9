import assert from 'node:assert/strict';
import { POSTGRES } from '../test/kit/processes.ts';
import { checking, times } from './kit/checks.ts';
import { createFleet } from './kit/fleet.ts';
import { load } from './kit/load.ts';
import { interleave, median, table } from './kit/report.ts';
import { SETTINGS } from './kit/server.ts';

const ORGANIZATIONS = 8;

export async function run(url: string, installation) {
  assert(POSTGRES, 'Several nodes need PostgreSQL');
  const urls = [url, (await installation.start(SETTINGS)).url, (await installation.start(SETTINGS)).url];
  const fleets = await Promise.all(times(ORGANIZATIONS, () => createFleet(url, 50)));
  const openers = fleets.map((fleet) => urls.map((node) => checking(node, fleet)));
  const spread = (organizations: number, nodes: number) => async () =>
    (await load(64, (i) => openers[i % organizations][i % nodes]())).rate;

  const rates = await interleave({
    a: spread(1, 1),
    b: spread(1, 3),
    c: spread(ORGANIZATIONS, 1),
    d: spread(ORGANIZATIONS, 3),
  });
  const row = (name: string, one: number[], three: number[]) => [
    name,
    median(one),
    median(three),
    median(three) / median(one),
  ];
  table(
    'Decisions a second over 64 connections, spread evenly',
    ['Who', 'One node', 'Three nodes', 'Ratio'],
    [row('One organization', rates.a, rates.b), row(`${ORGANIZATIONS} organizations`, rates.c, rates.d)],
  );
}
