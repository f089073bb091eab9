import { expect } from 'vitest';
import { refusal, test } from './kit/index.ts';

const OWN_TOOLS = ['acknowledge', 'budgets', 'policies', 'recall', 'remember', 'yell'].map(
  (name) => `checkrein__${name}`,
);

const names = async (client, filter = 'first: 100') =>
  (await client.run(`{ tools(${filter}) { nodes { name } } }`)).nodes.map(({ name }) => name);

const dismiss = (admin) => admin.run('mutation { dismissTools }');

test('a tool that is off in either place is unlisted and refused', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await admin.setToolEnabled('search', false, agent);
  expect([await agent.tries('search'), await other.tries('search')]).toEqual(['DENY TOOL_DISABLED', 'ALLOW']);
  expect(await names(agent)).not.toContain('search');
  expect(await names(other)).toContain('search');

  await admin.setToolEnabled('search', false);
  await admin.setToolEnabled('search', true, agent);
  await admin.registerTools();
  expect(await agent.tries('search')).toBe('DENY TOOL_DISABLED');
  expect(await names(other)).not.toContain('search');
  expect(await names(admin, 'enabled: false')).toEqual(['search']);
  await admin.setToolEnabled('search', true);
  expect(await agent.tries('search')).toBe('ALLOW');
});

test('an unknown tool is refused and listed until it is adopted', async ({ admin, agent }) => {
  expect(await agent.tries('Search')).toBe('DENY UNKNOWN_TOOL');
  const { nodes } = await admin.run('{ tools(assigned: false) { nodes { id name } } }');
  expect(nodes).toMatchObject([{ name: 'Search' }]);
  expect(await names(agent)).not.toContain('Search');
  expect(await admin.registerTools([{ name: 'Search', workflow: 'run_assistant' }])).toEqual(nodes);
  expect(await agent.tries('Search')).toBe('ALLOW');
  const adopted = await names(admin, 'workflow: "run_assistant"');
  expect(adopted.filter((name) => !name.startsWith('mail__'))).toEqual(['Search', ...OWN_TOOLS, 'search']);
  expect(await dismiss(admin)).toEqual([]);
});

test('500 unknown tools are listed, and dismissing them makes room', async ({ admin, agent }) => {
  for (let batch = 0; batch < 6; batch++) {
    const inputs = Array.from({ length: 90 }, (_, i) => ({ sessionId: agent.sessionId, tool: `t${batch}_${i}` }));
    const decisions = await agent.run('mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { outcome } }', {
      inputs,
    });
    expect(decisions).toEqual(Array(90).fill({ outcome: 'DENY' }));
  }
  expect(await dismiss(admin)).toHaveLength(500);
  await agent.check('t0_0');
  expect(await names(admin, 'assigned: false')).toEqual(['t0_0']);
});

test('an unassigned tool stays listed while a switch is off, and leaves no trace in the grid', async ({
  admin,
  agent,
}) => {
  const grid = () => admin.run('{ permissions { tools { nodes { toolName } } } }');
  const before = await grid();
  await agent.check('stray');
  for (const who of [agent, undefined]) {
    await admin.setToolEnabled('stray', false, who);
    expect(await dismiss(admin)).toEqual([]);
    await admin.setToolEnabled('stray', true, who);
  }
  expect(await dismiss(admin)).toHaveLength(1);
  expect(await grid()).toEqual(before);
});

test('an agent is offered the tools that are not denied outright', async ({ admin, agent }) => {
  await admin.setCell(agent, 'record_data', 'DENY');
  await admin.setCeilings(['apply_scenario', 'DENY'], ['send_communication', 'DENY', 'size(call.recipients) > 3']);
  expect(await names(agent)).toEqual([...OWN_TOOLS, 'search', 'send_mail']);
  await admin.run('mutation { setAgentTrial(agentId: "worker", until: "2999-01-01T00:00:00Z") { id } }');
  expect(await names(agent)).toEqual([...OWN_TOOLS, 'save_note', 'search', 'send_mail']);
  await admin.setCell(agent, 'run_assistant', 'DENY');
  expect(await names(agent)).toEqual([]);
});

test('one bad tool refuses the whole registration', async ({ admin }) => {
  const good = { name: 'fresh', workflow: 'record_data' };
  for (const [field, bad] of [
    ['tools.1.name', good],
    ['tools.1.name', { ...good, name: 'two words' }],
    ['tools.1.workflow', { name: 'other', workflow: 'nothing' }],
  ]) {
    expect(await refusal(admin.registerTools([good, bad]))).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  expect(await names(admin, 'search: "FRESH"')).toEqual([]);
});
