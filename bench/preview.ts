import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { assess } from '../test/kit/proposals.ts';
import { CHECK, createFleet, cycle } from './kit/fleet.ts';
import { httpConnection, httpRequest, load } from './kit/load.ts';
import { interleave, median, quantile, table } from './kit/report.ts';

const DRAFT = {
  grid: {
    addCeilings: [{ workflow: 'record_data', permission: { effect: 'ASK' }, when: 'call.arguments.amount > 800' }],
    defaults: [
      { workflow: 'send_communication', permission: { effect: 'LIMIT', limit: { max: 20, windowSeconds: 60 } } },
    ],
  },
};

async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function run(url: string) {
  const { admin, agents, callOf } = await createFleet(url, 200);
  const next = cycle(
    Array.from({ length: 10_000 }, (_, i) => {
      const agent = agents[i % agents.length];
      return httpRequest(`${url}/graphql`, { query: CHECK, variables: { input: callOf(agent) } }, agent.key);
    }),
  );
  let logged = 0;
  const rates = await interleave({
    async check() {
      const { rate, answers } = await load(64, () => httpConnection(url, next));
      logged += answers;
      return rate;
    },
    async preview() {
      const ms = await timed(async () => {
        const { preview } = await assess(admin, DRAFT);
        assert.equal(preview.replayed, logged);
        assert(preview.flipped > 0);
      });
      return (logged / ms) * 1000;
    },
  });
  table(
    `Preview, over a log that grows to ${logged} decisions`,
    ['Work', 'Calls a second', 'To check'],
    Object.entries(rates).map(([name, own]) => [
      name,
      median(own),
      median(own.map((rate, i) => rate / rates.check[i])),
    ]),
  );

  const [caller, stopped] = agents;
  /** Checks and stops in turn, for as long as `busy` lasts. */
  async function latencies(busy: Promise<unknown>) {
    let going = true;
    const done = busy.finally(() => {
      going = false;
    });
    const [checks, stops] = [[], []];
    while (going) {
      checks.push(await timed(() => caller.check('search')));
      stops.push(await timed(() => admin.intervene('pause', stopped)));
      await admin.intervene('resume', stopped);
    }
    await done;
    return [checks, stops].flatMap((times) => [median(times), quantile(times, 0.99)]);
  }
  table(
    'One caller, in ms',
    ['While', 'check, median', 'check, p99', 'pauseAgent, median', 'pauseAgent, p99'],
    [
      ['Idle', ...(await latencies(sleep(2000)))],
      ['A preview runs', ...(await latencies(assess(admin, DRAFT)))],
    ],
  );
}
