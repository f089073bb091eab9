import { expect } from 'vitest';
import { NODES, parallel, tally, test } from './kit/index.ts';

const fromTemplate = (admin, input) =>
  admin.run('mutation($input: RuleFromTemplateInput!) { createRuleFromTemplate(input: $input) { id } }', { input });

test('of 200 parallel calls on two nodes, "more than 50 a minute" allows 50 and logs one pause', async ({
  admin,
  agent,
}) => {
  await fromTemplate(admin, { template: 'EXCESSIVE_CALLS', limit: 50 });
  const outcomes = await parallel(200, (i) => agent.on(NODES[i % 2]).tries('search'));
  expect(tally(outcomes)).toEqual({ ALLOW: 50, 'PAUSED RULE': 1, 'PAUSED AGENT_PAUSED': 149 });
  expect(await admin.run('{ interventions { nodes { action rule { name } decision { outcome } } } }')).toEqual({
    nodes: [{ action: 'PAUSE', rule: { name: 'Excessive calls' }, decision: { outcome: 'PAUSED' } }],
  });
  await admin.intervene('resume', agent);
  expect(await agent.tries('search')).toBe('ALLOW');
});

test('the result that crosses a spend limit pauses the agent, by an exact sum', async ({ admin, agent }) => {
  await fromTemplate(admin, { template: 'SPEND', limit: 0.3 });
  for (const costUsd of [0.1, 0.2, 0.000000001]) await agent.report((await agent.check('search')).id, { costUsd });
  expect(await agent.tries('search')).toBe('PAUSED AGENT_PAUSED');
});

test('a call with a credential in it is refused in a new organization', async ({ agent }) => {
  expect(await agent.tries('search', { query: `ghp_${'a1B2'.repeat(9)}` })).toBe('DENY RULE');
});
