import { expect } from 'vitest';
import { refusal, test } from './kit/index.ts';

const rename = (admin, from, handle) =>
  admin.run(`mutation { updateAgent(agentId: "${from}", input: { handle: "${handle}" }) { handle name } }`);

const setTrial = (admin, until) =>
  admin.run('mutation($until: DateTime) { setAgentTrial(agentId: "worker", until: $until) { id } }', { until });

const inAnHour = () => new Date(Date.now() + 3_600_000);

const end = (client, id) => client.run(`mutation { endSession(id: "${id}") { endedAt } }`);

test('a renamed agent keeps its key, and conditions see the new handle', async ({ admin, agent }) => {
  await admin.setCeilings(['run_assistant', 'ASK', 'agent.handle == "clerk"']);
  expect(await agent.tries('search')).toBe('ALLOW');
  expect(await rename(admin, 'worker', 'clerk')).toEqual({ handle: 'clerk', name: 'worker' });
  expect(await agent.tries('search')).toBe('ASK CEILING');
  expect(await admin.run('{ agent(id: "worker") { id } }')).toBeNull();
  expect(await admin.run('{ agent(id: "CLERK") { id } }')).toEqual({ id: agent.id });
});

test('a handle is unique in any letter case, and well formed', async ({ admin, agent }) => {
  await admin.createAgent('other');
  expect(await refusal(admin.createAgent('Worker'))).toMatchObject({ code: 'CONFLICT', field: 'handle' });
  expect(await refusal(rename(admin, 'other', 'WORKER'))).toMatchObject({ code: 'CONFLICT', field: 'handle' });
  for (const handle of ['', 'two words', 'x'.repeat(65), agent.id]) {
    expect(await refusal(admin.createAgent(handle))).toMatchObject({ code: 'BAD_USER_INPUT', field: 'handle' });
  }
});

test('a retired agent is refused for good, and its history stays', async ({ admin, agent }) => {
  const { id } = await agent.check('search');
  expect(
    await admin.run('mutation { retireAgent(agentId: "worker") { status sessions(open: true) { totalCount } } }'),
  ).toEqual({ status: 'RETIRED', sessions: { totalCount: 0 } });
  expect(await agent.tries('search')).toBe('DENY AGENT_RETIRED');
  expect(await refusal(agent.startSession())).toMatchObject({ code: 'FORBIDDEN' });
  expect(await refusal(admin.intervene('restart', agent))).toMatchObject({ code: 'CONFLICT' });
  expect(await refusal(setTrial(admin, inAnHour()))).toMatchObject({ code: 'CONFLICT' });
  expect(await admin.run('{ decisions(agentId: "worker", outcome: ALLOW) { nodes { id } } }')).toEqual({
    nodes: [{ id }],
  });
});

test('a trial allows what a cell or an unknown tool would have refused, until it ends', async ({ admin, agent }) => {
  await admin.createAgent('other');
  await admin.setCell(agent, 'record_data', 'DENY');
  await setTrial(admin, inAnHour());
  for (const [tool, wouldHaveBeen] of [
    ['save_note', 'DENY'],
    ['refund', 'ASK'],
    ['unheard_of', 'DENY'],
    ['search', null],
  ]) {
    expect(await agent.check(tool)).toMatchObject({ outcome: 'ALLOW', reasons: [], wouldHaveBeen });
  }
  expect(await admin.run('{ agents(onTrial: true) { nodes { id } } }')).toEqual({ nodes: [{ id: agent.id }] });
  expect(await admin.run('{ agents(onTrial: false) { nodes { handle } } }')).toEqual({ nodes: [{ handle: 'other' }] });
  await setTrial(admin, null);
  expect(await agent.tries('save_note')).toBe('DENY PERMISSION');
  expect(await refusal(setTrial(admin, new Date(0)))).toMatchObject({ code: 'BAD_USER_INPUT', field: 'until' });
});

test('a trial waives no ceiling, switch, master gate or stop', async ({ admin, agent }) => {
  await setTrial(admin, inAnHour());
  await admin.setCeilings(['apply_scenario', 'DENY']);
  expect(await agent.tries('refund')).toBe('DENY CEILING');
  await admin.setToolEnabled('search', false);
  expect(await agent.tries('search')).toBe('DENY TOOL_DISABLED');
  await admin.setCell(agent, 'run_assistant', 'DENY');
  expect(await agent.tries('save_note')).toBe('DENY PERMISSION');
  await admin.intervene('pause', agent);
  expect(await agent.tries('save_note')).toBe('PAUSED AGENT_PAUSED');
});

test("an externalId names one of the agent's own sessions, even once ended", async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const [sessionId, again] = await Promise.all([agent.startSession('chat'), agent.startSession('chat')]);
  expect(again).toBe(sessionId);
  expect(await other.startSession('chat')).not.toBe(sessionId);
  expect(await refusal(other.check('search', {}, { sessionId }))).toMatchObject({ code: 'NOT_FOUND' });
  expect(await refusal(end(other, sessionId))).toMatchObject({ code: 'NOT_FOUND' });

  expect(await agent.tries('search', {}, { sessionId })).toBe('ALLOW');
  const ended = await end(agent, sessionId);
  expect(await end(admin, sessionId)).toEqual(ended);
  expect(await agent.startSession('chat')).toBe(sessionId);
  expect(await agent.tries('search', {}, { sessionId })).toBe('DENY SESSION_ENDED');
  expect(await agent.tries('search')).toBe('ALLOW');
});
