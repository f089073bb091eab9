import { expect } from 'vitest';
import { NODES, refusal, test } from './kit/index.ts';

const setTier = (admin, agent, tier) =>
  admin.run(`mutation { setAgentTier(agentId: "${agent.id}", tier: ${tier}) { number } }`);

const CELLS = 'workflow { key } effective { effect limit { max windowSeconds } } source';

const cellsOf = (cells) =>
  Object.fromEntries(
    cells.map(({ workflow, effective: { effect, limit }, source }) => [
      workflow.key,
      `${limit ? `${limit.max}/${limit.windowSeconds}` : effect} ${source}`,
    ]),
  );

async function rowOf(admin, agent) {
  const { tier, permissions } = await admin.run(`{ agent(id: "${agent.id}") { tier permissions { ${CELLS} } } }`);
  return { tier, ...cellsOf(permissions) };
}

test('a new organization lets agents run, and asks for the rest', async ({ admin, agent }) => {
  expect(await rowOf(admin, agent)).toEqual({
    tier: 'CUSTOM',
    run_assistant: 'ALLOW DEFAULT',
    apply_scenario: 'ASK DEFAULT',
    send_communication: 'ASK DEFAULT',
    open_decision_case: 'ASK DEFAULT',
    auto_resolve_signal: 'ASK DEFAULT',
    record_data: 'ASK DEFAULT',
  });
  expect(await agent.tries('search')).toBe('ALLOW');
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
});

test('an override beats the default for its agent alone, until it is cleared', async ({ admin, agent }) => {
  const other = (await admin.createAgent('other')).on(NODES[1]);
  await admin.setDefault('record_data', 'DENY');
  await admin.setCell(other, 'record_data', 'ALLOW');
  expect(await other.tries('save_note')).toBe('ALLOW');
  expect(await agent.tries('save_note')).toBe('DENY PERMISSION');
  await admin.setCell(other, 'record_data', null);
  expect(await other.tries('save_note')).toBe('DENY PERMISSION');
});

test('a tier writes every cell but the master, and an edit makes it CUSTOM', async ({ admin, agent }) => {
  await setTier(admin, agent, 'OBSERVE');
  expect([await agent.tries('search'), await agent.tries('refund')]).toEqual(['ALLOW', 'DENY PERMISSION']);
  await setTier(admin, agent, 'ASSIST');
  expect(await rowOf(admin, agent)).toMatchObject({ tier: 'ASSIST', record_data: 'ASK OVERRIDE' });
  await setTier(admin, agent, 'ACT');
  const acting = await rowOf(admin, agent);
  expect(acting).toMatchObject({
    tier: 'ACT',
    run_assistant: 'ALLOW DEFAULT',
    apply_scenario: '3/3600 OVERRIDE',
    send_communication: '20/3600 OVERRIDE',
    record_data: 'ALLOW OVERRIDE',
  });
  await admin.setCell(agent, 'record_data', 'ASK');
  expect(await rowOf(admin, agent)).toEqual({ ...acting, tier: 'CUSTOM', record_data: 'ASK OVERRIDE' });
});

test('a ceiling holds unless its condition is plainly false', async ({ admin, agent }) => {
  await admin.setCell(agent, 'apply_scenario', 'ALLOW');
  await admin.setCeilings(
    ['apply_scenario', 'ASK', 'call.arguments.amount > 100'],
    ['apply_scenario', 'DENY', 'call.arguments.amount > 1000'],
  );
  expect(await agent.tries('refund', { amount: 100 })).toBe('ALLOW');
  expect(await agent.tries('refund', { amount: 100.5 })).toBe('ASK CEILING');
  for (const args of [{ amount: 1001 }, { amount: '5' }, {}]) {
    expect(await agent.tries('refund', args)).toBe('DENY CEILING');
  }
  await admin.setCeilings();
  expect(await agent.tries('refund', { amount: 1001 })).toBe('ALLOW');
});

test('the master gate binds every call', async ({ admin, agent }) => {
  await admin.setCell(agent, 'record_data', 'ALLOW');
  await admin.setCeilings(['run_assistant', 'ASK', 'call.text.contains("payroll")']);
  expect(await agent.tries('save_note', { text: 'lunch' })).toBe('ALLOW');
  expect(await agent.tries('save_note', { text: 'the payroll' })).toBe('ASK CEILING');
  await admin.setCeilings(['run_assistant', 'DENY']);
  expect(await agent.tries('save_note')).toBe('DENY CEILING');
  await admin.setCeilings();
  await admin.setCell(agent, 'run_assistant', 'DENY');
  expect(await agent.tries('unheard_of')).toBe('DENY PERMISSION');
  expect(await refusal(agent.startSession())).toMatchObject({ code: 'FORBIDDEN' });
});

test('an added workflow starts denied, and stays so for an observer', async ({ admin, agent }) => {
  const observer = await admin.createAgent('observer', 'OBSERVE');
  const add = () => admin.run('mutation { addWorkflow(key: "deploy", name: "Deploy") { number } }');
  await add();
  expect(await refusal(add())).toMatchObject({ code: 'CONFLICT', field: 'key' });
  await admin.registerTools([{ name: 'ship', workflow: 'deploy' }]);
  expect(await agent.tries('ship')).toBe('DENY PERMISSION');
  await admin.setDefault('deploy', 'ALLOW');
  expect(await agent.tries('ship')).toBe('ALLOW');
  expect(await observer.tries('ship')).toBe('DENY PERMISSION');
  await admin.setCell(observer, 'record_data', 'ALLOW');
  expect(await observer.tries('ship')).toBe('DENY PERMISSION');
});

test('one query gives the whole screen, with the source of each cell', async ({ admin, agent }) => {
  await admin.createAgent('actor', 'ACT');
  await admin.setCell(agent, 'record_data', 'DENY');
  await admin.setCeilings(['send_communication', [5, 3600]], ['apply_scenario', 'DENY', 'call.arguments.amount > 9']);
  const { ceilings, defaults, rows } = await admin.run(`{ permissions {
    ceilings { workflow { key } when } defaults { permission { effect } }
    rows { nodes { agent { handle } tier cells { ${CELLS} } } } } }`);
  expect(ceilings).toEqual([
    { workflow: { key: 'apply_scenario' }, when: 'call.arguments.amount > 9' },
    { workflow: { key: 'send_communication' }, when: null },
  ]);
  expect(defaults.map(({ permission }) => permission.effect)).toEqual(['ALLOW', ...Array(5).fill('ASK')]);
  expect(rows.nodes.map(({ agent, tier, cells }) => [agent.handle, tier, cellsOf(cells)])).toMatchObject([
    ['worker', 'CUSTOM', { send_communication: 'ASK DEFAULT', record_data: 'DENY OVERRIDE' }],
    ['actor', 'ACT', { send_communication: '5/3600 CEILING', apply_scenario: '3/3600 OVERRIDE' }],
  ]);
});

test('a bad edit names its field and makes no version', async ({ admin }) => {
  const before = await admin.run('{ permissions { id } }');
  for (const [field, edit] of [
    ['workflow', () => admin.setDefault('nothing', 'ASK')],
    ['permission.limit', () => admin.setDefault('record_data', 'LIMIT')],
    ['permission.limit.windowSeconds', () => admin.setDefault('record_data', [1, 0])],
    ['ceilings.1.when', () => admin.setCeilings(['record_data', 'ASK'], ['record_data', 'ASK', 'call.tool =='])],
    ['ceilings.0.workflow', () => admin.setCeilings(['nothing', 'ASK'])],
    ['key', () => admin.run('mutation { addWorkflow(key: "No Good", name: "x") { id } }')],
  ]) {
    expect(await refusal(edit())).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  expect(await admin.run('{ permissions { id } }')).toEqual(before);
});
