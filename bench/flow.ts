import assert from 'node:assert/strict';
import { tool } from '../test/kit/flow.ts';
import { checkMany, governed, sessionOf } from '../test/kit/flow-live.ts';
import { createOrganization } from '../test/kit/organization.ts';
import { interleave, median, table } from './kit/report.ts';

const ROUNDS = 400;

/** Every call narrows or reserves, so each adds to its session's history. */
const rule = (name: string) =>
  tool(name, "delta = { audience = ['internal'] }", "requires = { trust = 'trusted' }", "effects = ['read']");

async function agentUnder(url: string, rules: number) {
  const others = Array.from({ length: rules - 1 }, (_, i) => rule(`tool_${i}`));
  return governed(await createOrganization(url), ...others, rule('search'));
}

async function warm(agent, calls: number) {
  const sessionId = await agent.startSession();
  for (let done = 0; done < calls; done += 100) {
    await checkMany(agent, ...Array(Math.min(100, calls - done)).fill(['search', {}, sessionId]));
  }
  return sessionId;
}

async function timed(agent, sessionId: string) {
  const start = performance.now();
  const { outcome } = await agent.check('search', {}, { sessionId });
  const ms = performance.now() - start;
  assert.equal(outcome, 'ALLOW');
  return ms;
}

export async function run(url: string) {
  const [small, large] = [await agentUnder(url, 20), await agentUnder(url, 2000)];
  const long = await warm(small, 9999);
  const young = [];
  for (let round = 0; round <= ROUNDS; round++) young.push(await warm(small, 9));
  assert.equal((await sessionOf(small, long)).flow.label.audience, 'internal');

  const ms = await interleave(
    {
      tenth: () => timed(small, young.pop()),
      late: () => timed(small, long),
      small: () => timed(small, small.sessionId),
      large: () => timed(large, large.sessionId),
    },
    ROUNDS,
  );
  const row = (name, base, other) => [name, median(base), median(other), median(other) / median(base)];
  table(
    'The flow policy: one check at a time',
    ['Comparison', 'First, ms', 'Second, ms', 'Ratio'],
    [row("A session's 10th call, and its 10,000th", ms.tenth, ms.late), row('20 rules, and 2,000', ms.small, ms.large)],
  );
}
