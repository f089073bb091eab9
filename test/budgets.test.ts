import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { createOrganization, install, NODES, parallel, summary, tally, test } from './kit/index.ts';

const budgets = async (agent) =>
  (await agent.run('{ viewer { agent { budgets { workflow { key } source used remaining nextFreeAt } } } }')).agent
    .budgets;

const timed = (agent, args = {}) => agent.check('send_mail', args, {}, 'outcome createdAt retryAt');

const later = (time, seconds) => new Date(Date.parse(time) + seconds * 1000).toISOString();

test('a limit of 10 admits exactly 10 of 100 parallel calls on two nodes', async ({ admin, agent }) => {
  await admin.setCell(agent, 'apply_scenario', [10, 3600]);
  const outcomes = await parallel(100, (i) => agent.on(NODES[i % 2]).tries('refund'));
  expect(tally(outcomes)).toEqual({ ALLOW: 10, 'LIMITED BUDGET': 90 });
});

test('nodes that take turns see what the other has charged', async ({ admin, agent }) => {
  await admin.setCell(agent, 'apply_scenario', [5, 3600]);
  const outcomes = [];
  for (let i = 0; i < 8; i++) outcomes.push(await agent.on(NODES[i % 2]).tries('refund'));
  expect(tally(outcomes)).toEqual({ ALLOW: 5, 'LIMITED BUDGET': 3 });
});

test('neither a restart nor editing the limit refills it', async () => {
  const installation = await install();
  const server = await installation.start();
  const admin = await createOrganization(server.url);
  const agent = await admin.createAgent();
  await admin.setCell(agent, 'apply_scenario', [2, 3600]);
  await parallel(2, () => agent.check('refund'));
  await server.stop('SIGKILL');

  const { url } = await installation.start();
  expect(await agent.on(url).tries('refund')).toBe('LIMITED BUDGET');
  await admin.on(url).setCell(agent, 'apply_scenario', [3, 7200]);
  expect(tally(await parallel(3, () => agent.on(url).tries('refund')))).toEqual({ ALLOW: 1, 'LIMITED BUDGET': 2 });
});

test('distinct recipients are charged, and a refused call costs nothing', async ({ admin, agent }) => {
  await admin.setCell(agent, 'send_communication', [4, 3600]);
  await admin.setCeilings(['send_communication', 'DENY', 'has(call.arguments.bcc)']);
  const first = await timed(agent, { to: 'a@x.example, A@x.example', cc: ['b@x.example'] });
  const second = await timed(agent, { to: 'c@x.example' });
  expect(await agent.tries('send_mail', { to: 'a@x.example', bcc: '' })).toBe('DENY CEILING');
  expect(await agent.tries('send_mail', { to: [1, 2, 3, 4, 5].map((n) => `${n}@x.example`) })).toBe('DENY BUDGET');

  const needs = async (count) =>
    (await timed(agent, { to: Array.from({ length: count }, (_, n) => `${n}@x.example`) })).retryAt;
  expect(await needs(3)).toBe(later(first.createdAt, 3600));
  expect(await needs(4)).toBe(later(second.createdAt, 3600));
  expect(await budgets(agent)).toEqual([
    {
      workflow: { key: 'send_communication' },
      source: 'OVERRIDE',
      used: 3,
      remaining: 1,
      nextFreeAt: later(first.createdAt, 3600),
    },
  ]);
});

test('the window rolls', async ({ admin, agent }) => {
  await admin.setCell(agent, 'send_communication', [1, 2]);
  const input = { sessionId: agent.sessionId, tool: 'send_mail' };
  const query = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { outcome createdAt retryAt } }';
  const [allowed, limited] = await agent.run(query, { inputs: [input, input] });
  expect([allowed.outcome, limited.retryAt]).toEqual(['ALLOW', later(allowed.createdAt, 2)]);
  await sleep(Date.parse(limited.retryAt) - Date.now() + 5);
  expect(await budgets(agent)).toMatchObject([{ used: 0, remaining: 1, nextFreeAt: null }]);
  expect((await timed(agent)).outcome).toBe('ALLOW');
});

test('a lowered limit comes free only when enough has left the window', async ({ admin, agent }) => {
  await admin.setCell(agent, 'send_communication', [9, 3600]);
  const calls = [await timed(agent), await timed(agent), await timed(agent)];
  await admin.setCell(agent, 'send_communication', [2, 3600]);
  expect((await timed(agent)).retryAt).toBe(later(calls[1].createdAt, 3600));
  expect(await budgets(agent)).toMatchObject([{ used: 3, remaining: 0, nextFreeAt: later(calls[1].createdAt, 3600) }]);
});

test('every limit that binds a call is charged once, and run_assistant one unit', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await admin.setDefault('send_communication', [10, 60]);
  await admin.setCeilings(
    ['run_assistant', [5, 60]],
    ['send_communication', [8, 60]],
    ['send_communication', [2, 60], 'has(call.arguments.urgent)'],
  );
  await agent.check('send_mail', { to: 'a@x.example,b@x.example', urgent: true });
  await agent.check('send_mail', { to: 'a@x.example' });
  expect(await agent.tries('send_mail', { to: 'a@x.example', urgent: true })).toBe('LIMITED BUDGET');
  expect((await budgets(agent)).map(({ remaining }) => remaining)).toEqual([3, 7, 5, 0]);
  expect((await budgets(other)).map(({ remaining }) => remaining)).toEqual([5, 10, 8, 2]);
});

test('a retry and a dry run are not charged, and a limit of zero denies', async ({ admin, agent }) => {
  await admin.setCell(agent, 'apply_scenario', [1, 60]);
  const explain = () => agent.run('{ explainCall(input: { tool: "refund" }) { outcome reasons { code } } }');
  expect(summary(await explain())).toBe('ALLOW');
  expect(tally(await parallel(5, () => agent.tries('refund', {}, { requestId: 'r' })))).toEqual({ ALLOW: 5 });
  expect(summary(await explain())).toBe('LIMITED BUDGET');
  expect(await budgets(agent)).toMatchObject([{ used: 1 }]);
  await admin.setCell(agent, 'apply_scenario', [0, 60]);
  expect(await agent.tries('refund')).toBe('DENY BUDGET');
});
