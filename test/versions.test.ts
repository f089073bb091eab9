import fc from 'fast-check';
import { expect } from 'vitest';
import { refusal, test } from './kit/index.ts';

const PERMISSION = '{ effect limit { max windowSeconds } }';
const CELL = `{ workflow { key } override ${PERMISSION} effective ${PERMISSION} source }`;
const GRID = `defaults { workflow { key name } permission ${PERMISSION} }
  ceilings { workflow { key } permission ${PERMISSION} when }
  rows { nodes { tier disabledTools cells ${CELL} } }
  tools { nodes { toolName workflowKey recipientArguments enabled } }`;

const read = (admin, fields, version?) =>
  admin.run(`query($version: Int) { permissions(version: $version) { ${fields} } }`, { version });

const restore = (admin, version) =>
  admin.run(`mutation { restorePermissions(version: ${version}) { number note ${GRID} } }`);

test('a change makes a version that says who, why and what', async ({ admin, agent }) => {
  const first = await admin.setCell(agent, 'record_data', 'DENY');
  const version = await admin.run(`mutation {
    setAgentPermission(agentId: "worker", workflow: "record_data", note: "Trusted now",
      permission: { effect: LIMIT, limit: { max: 5, windowSeconds: 60 } }) {
      number note previous { id } author { id } diff changes { kind key agent { handle } before } } }`);
  expect(version).toEqual({
    number: first.number + 1,
    note: 'Trusted now',
    previous: { id: first.id },
    author: (await admin.run('{ viewer { actor { id } } }')).actor,
    diff: '- agent worker record_data: DENY\n+ agent worker record_data: LIMIT 5 per 60 s',
    changes: [{ kind: 'OVERRIDE', key: 'record_data', agent: { handle: 'worker' }, before: { effect: 'DENY' } }],
  });
  expect(await read(admin, 'previous { id }', 1)).toEqual({ previous: null });
});

test('an edit that changes nothing makes no version', async ({ admin, agent }) => {
  const current = await admin.setCell(agent, 'record_data', [5, 60]);
  await admin.registerTools();
  await admin.setCeilings();
  await admin.setDefault('record_data', 'ASK');
  expect(await admin.setCell(agent, 'record_data', [5, 60])).toEqual(current);
});

test('no text passes for a line of the diff', async ({ admin }) => {
  await admin.registerTools([{ name: 'post', workflow: 'record_data', recipientArguments: ['to\r\n- forged'] }]);
  expect(await read(admin, 'diff')).toEqual({ diff: '+ tool post: record_data, recipients in to\\u000d\\n- forged' });
});

test('of two editors who saw the same version, one wins', async ({ admin }) => {
  const { number } = await read(admin, 'number');
  const results = await Promise.all(
    ['ALLOW', 'DENY'].map((effect) =>
      admin.send(`mutation { setDefaultPermission(workflow: "record_data", permission: { effect: ${effect} },
        expectedVersion: ${number}) { number } }`),
    ),
  );
  expect(results.flatMap(({ errors = [] }) => errors)).toMatchObject([
    { extensions: { code: 'CONFLICT', field: 'expectedVersion' } },
  ]);
  expect(await read(admin, 'number')).toEqual({ number: number + 1 });
});

test('a restore adds a version, binds calls, and spares later agents', async ({ admin, agent }) => {
  const good = await admin.setDefault('record_data', 'ALLOW');
  const observer = await admin.createAgent('observer', 'OBSERVE');
  const bad = await admin.setCeilings(['record_data', 'DENY']);
  expect(await agent.tries('save_note')).toBe('DENY CEILING');
  expect(await restore(admin, good.number)).toMatchObject({
    number: bad.number + 1,
    note: `Restores version ${good.number}`,
  });
  expect(await agent.tries('save_note')).toBe('ALLOW');
  expect(await observer.tries('save_note')).toBe('DENY PERMISSION');
  for (const missing of [0, 99]) {
    expect(await refusal(restore(admin, missing))).toMatchObject({ code: 'NOT_FOUND' });
    expect(await refusal(read(admin, 'id', missing))).toMatchObject({ code: 'NOT_FOUND' });
  }
});

test('after random edits, every version reads back and restores as it was', async ({ admin, agent }) => {
  const agents = [agent, await admin.createAgent('second', 'OBSERVE')];
  const workflows = ['run_assistant', 'record_data', 'apply_scenario'];
  const tools = ['search', 'refund'];
  const edits = [
    ({ workflow, effect }) => admin.setDefault(workflow, effect),
    ({ who, workflow, effect, flag }) => admin.setCell(who, workflow, flag ? effect : null),
    ({ workflow, effect, flag }) => admin.setCeilings([workflow, effect, flag ? 'call.tool == "x"' : undefined]),
    ({ who, tier }) => admin.run(`mutation { setAgentTier(agentId: "${who.id}", tier: ${tier}) { id } }`),
    ({ tool, flag }) => admin.setToolEnabled(tool, flag),
    ({ tool, flag, who }) => admin.setToolEnabled(tool, flag, who),
    ({ tool, workflow, flag }) => admin.registerTools([{ name: flag ? tool : 'extra', workflow }]),
    async (_, i) => {
      await admin.run(`mutation { addWorkflow(key: "added_${i}", name: "Added") { id } }`);
      workflows.push(`added_${i}`);
    },
  ];
  const step = fc.record({
    pick: fc.nat(),
    who: fc.constantFrom(...agents),
    tool: fc.constantFrom(...tools),
    effect: fc.constantFrom('ALLOW', 'ASK', 'DENY', [2, 60]),
    tier: fc.constantFrom('OBSERVE', 'ASSIST', 'ACT', 'CUSTOM'),
    flag: fc.boolean(),
  });

  const seen = new Map();
  for (const [i, given] of fc.sample(step, { seed: 7, numRuns: 32 }).entries()) {
    await edits[i % edits.length]({ ...given, workflow: workflows[given.pick % workflows.length] }, i);
    const { number, ...grid } = await read(admin, `number ${GRID}`);
    seen.set(number, grid);
  }
  expect(seen.size).toBeGreaterThan(20);

  const [shuffled] = fc.sample(fc.shuffledSubarray([...seen], { minLength: seen.size }), { seed: 7, numRuns: 1 });
  for (const [number, grid] of shuffled) {
    expect(await restore(admin, number)).toMatchObject(grid);
    const live = await admin.run(`{ agents { nodes { tier disabledTools cells: permissions ${CELL} } } }`);
    expect(live).toEqual(grid.rows);
  }
  const { nodes } = await admin.run(`{ permissionsVersions(first: 70) { nodes { number ${GRID} } } }`);
  const history = new Map(nodes.map(({ number, ...grid }) => [number, grid]));
  for (const [number, grid] of seen) expect(history.get(number)).toEqual(grid);
});
