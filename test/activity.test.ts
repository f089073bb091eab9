import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { NODES, parallel, refusal, test } from './kit/index.ts';

const own = async (agent, fields) => (await agent.run(`{ viewer { agent { ${fields} } } }`)).agent;

test('calls, refusals, errors and spend are counted within the window', async ({ admin, agent }) => {
  await (await admin.createAgent('other')).check('search');
  await agent.report((await agent.check('search')).id, { tokens: 10, costUsd: 0.1 });
  await agent.report((await agent.check('search')).id, { status: 'FAILED', tokens: 5, costUsd: 0.2 });
  await agent.check('refund');
  const last = await agent.check('unknown', {}, {}, 'createdAt');
  await sleep(1010);
  const counts = '{ calls refusals errors tokens costUsd }';
  expect(
    await own(agent.on(NODES[1]), `lastSeenAt activity ${counts} now: activity(windowSeconds: 1) ${counts}`),
  ).toEqual({
    lastSeenAt: last.createdAt,
    activity: { calls: 4, refusals: 1, errors: 1, tokens: 15, costUsd: 0.3 },
    now: { calls: 0, refusals: 0, errors: 0, tokens: 0, costUsd: 0 },
  });
  expect(await refusal(own(agent, 'activity(windowSeconds: 0) { calls }'))).toMatchObject({ field: 'windowSeconds' });
});

test('agents are ranked busiest first, then by handle, across pages and without the retired', async ({ admin }) => {
  const calls = { quiet: 2, idle: 0, runaway: 11, asleep: 0, retired: 3 };
  for (const [handle, count] of Object.entries(calls)) {
    const agent = await admin.createAgent(handle);
    await parallel(count, () => agent.check('search'));
  }
  await admin.run('mutation { retireAgent(agentId: "retired") { id } }');
  const query = `query($after: String) { agentActivity(first: 2, after: $after) {
    totalCount nodes { calls agent { handle } } pageInfo { hasNextPage endCursor } } }`;
  const first = await admin.run(query);
  const second = await admin.run(query, { after: first.pageInfo.endCursor });
  const ranking = [...first.nodes, ...second.nodes].map(({ agent, calls }) => `${agent.handle} ${calls}`);
  expect(ranking).toEqual(['runaway 11', 'quiet 2', 'asleep 0', 'idle 0']);
  expect([first.totalCount, first.pageInfo.hasNextPage, second.pageInfo.hasNextPage]).toEqual([4, true, false]);
});

test('calls made while the ranking is paged move nobody, on any node', async ({ admin }) => {
  const [first, , last] = await Promise.all(['a', 'b', 'c'].map((handle) => admin.createAgent(handle)));
  await first.check('search');
  const query = `query($after: String) { agentActivity(first: 1, after: $after) {
    nodes { calls agent { handle } } pageInfo { endCursor } } }`;
  const ranking = [];
  let after: string | undefined;
  for (const node of [0, 1, 0]) {
    const { nodes, pageInfo } = await admin.on(NODES[node]).run(query, { after });
    ranking.push(`${nodes[0].agent.handle} ${nodes[0].calls}`);
    after = pageInfo.endCursor;
    await parallel(2, () => last.check('search'));
  }
  expect(ranking).toEqual(['a 1', 'b 0', 'c 0']);
  expect((await admin.run(query)).nodes).toEqual([{ calls: 6, agent: { handle: 'c' } }]);
  for (const cursor of ['2', 'c:a', 'c:1:2', `c:${'9'.repeat(20)}:1:1`]) {
    expect(await refusal(admin.run(query, { after: cursor }))).toMatchObject({ field: 'after' });
  }
});

test('a result counts in the window though its call came before', async ({ agent }) => {
  const { id } = await agent.check('search');
  await sleep(3010);
  await agent.report(id, { tokens: 7 });
  expect((await own(agent, 'activity(windowSeconds: 3) { calls tokens }')).activity).toEqual({ calls: 0, tokens: 7 });
});

test('an agent that has never connected was never seen', async ({ admin }) => {
  const { agent } = await admin.run('mutation { createAgent(input: { handle: "new" }) { agent { lastSeenAt } } }');
  expect(agent.lastSeenAt).toBeNull();
});
