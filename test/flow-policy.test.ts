import { expect } from 'vitest';
import { annotator, appa, bind, HEAD, loadText, replay, tool } from './kit/flow.ts';
import { Admin, install, NODES, OWNER_KEY, parallel, refusal, test } from './kit/index.ts';
import { receiver, setCredential } from './kit/notifications.ts';

const ANY = tool('*', 'annotator = "noop"');
const READ = tool('mcp/crm/read', 'delta = { audience = ["internal"] }');
const POST = tool('mcp/web/post', 'requires = { audience = { contains = ["public"] } }');
const NO_LEAK = { name: 'no-leak', source: appa(['mcp/crm/read', 'allow'], ['mcp/web/post', 'deny']) };
const STATE = 'error warnings refusedTools effectiveSource active { number source diff enforcedBatteries }';

const including = (...names) => `include = ${JSON.stringify(names.map((name) => `batteries/${name}`))}\n${HEAD}`;
const state = (admin, fields = STATE) => admin.run(`{ flowPolicy { ${fields} } }`);
const save = (admin, source, more = {}) =>
  admin.run(
    `mutation($source: String!, $tests: [FlowTestInput!], $expectedVersion: Int) {
      updateFlowPolicy(source: $source, tests: $tests, expectedVersion: $expectedVersion) { ${STATE} } }`,
    { source, ...more },
  );
const setBattery = (admin, name, source) =>
  admin.run(
    'mutation($name: String!, $source: String!) { setFlowBattery(name: $name, source: $source) { status missing { name } } }',
    { name, source },
  );
const register = (admin, ...names) => admin.registerTools(names.map((name) => ({ name, workflow: 'run_assistant' })));
const covered = async (admin, kind) =>
  (await admin.run(`{ tools(coverage: ${kind}) { nodes { name } } }`)).nodes.map(({ name }) => name);
const withoutMail = (names) => names.filter((name) => !name.startsWith('mail__'));
const fresh = async (agent) => Object.assign(agent, { sessionId: await agent.startSession() });

test('a faulty change leaves the last valid version, and says why until the next valid one', async ({ admin }) => {
  const first = await state(admin);
  expect(first).toMatchObject({ error: null, warnings: [], active: { number: 1, enforcedBatteries: ['checkrein'] } });
  const refused = await save(admin, HEAD + tool('x', 'colour = 1'));
  expect(refused).toEqual({ ...first, error: 'policy.toml:5: Unknown key "policy.tool.colour".' });
  expect(await state(admin.on(NODES[1]))).toEqual(refused);
  expect(await admin.run('{ events(types: [FLOW_POLICY_REFUSED]) { nodes { after subject { id } } } }')).toMatchObject({
    nodes: [{ after: { error: refused.error }, subject: { id: expect.stringMatching(/^flv_/) } }],
  });
  expect(await save(admin, first.active.source)).toEqual(first);
  expect(await refusal(save(admin, '#'.repeat(2 ** 20 + 1)))).toMatchObject({ code: 'TOO_LARGE' });
  expect(await refusal(save(admin, '\0'))).toMatchObject({ code: 'BAD_USER_INPUT', field: 'source' });
});

test('stored tests guard later changes, and CRLF or a BOM makes no version', async ({ admin }) => {
  const source = HEAD + READ + POST;
  const saved = await save(admin, source, { tests: [NO_LEAK] });
  expect(saved).toMatchObject({ error: null, active: { number: 2 } });
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(await save(admin, windows(source), { tests: [{ ...NO_LEAK, source: windows(NO_LEAK.source) }] })).toEqual(
    saved,
  );
  const loosened = await save(admin, HEAD + READ + ANY);
  expect(loosened.error).toMatch(/^no-leak:\d+: Expected deny, got allow/);
  expect(loosened.active.number).toBe(2);
  expect((await save(admin, HEAD + READ + ANY, { tests: [] })).active.diff).toContain('- test no-leak');
  const restored = await admin.run(
    'mutation { restoreFlowPolicy(version: 2) { active { number source tests { name source } } } }',
  );
  expect(restored.active).toEqual({ number: 4, source, tests: [NO_LEAK] });
});

test('of changes racing from one version, one wins', async ({ admin }) => {
  const attempt = (i) => save(admin.on(NODES[i % 2]), HEAD + tool(`t${i}`), { expectedVersion: 1 });
  const results = await parallel(4, (i) =>
    attempt(i).then(
      ({ active }) => active.number,
      ({ code }) => code,
    ),
  );
  expect(results.sort()).toEqual([2, 'CONFLICT', 'CONFLICT', 'CONFLICT']);
});

test('a draft names the tools that it would refuse, and open sessions on older versions are counted', async ({
  admin,
  agent,
}) => {
  const source = HEAD + tool('search') + tool('refund');
  const query = 'mutation($source: String!) { validateFlowPolicy(source: $source) { error refusedTools } }';
  const { error, refusedTools } = await admin.run(query, { source });
  expect([error, withoutMail(refusedTools)]).toEqual([null, ['save_note', 'send_mail']]);
  expect(refusedTools).toContain('mail__read');
  expect(await state(admin, 'active { number } sessionsOnOlderVersions')).toEqual({
    active: { number: 1 },
    sessionsOnOlderVersions: 0,
  });
  expect((await save(admin, source)).refusedTools).toEqual(refusedTools);
  await agent.startSession();
  expect(await state(admin, 'sessionsOnOlderVersions')).toEqual({ sessionsOnOlderVersions: 1 });
});

test('coverage follows the first rule, and the effective source stands alone', async ({ admin }) => {
  await register(admin, 'github__get_me', 'recall');
  const { effectiveSource } = await save(admin, including('github') + tool('search') + ANY);
  expect(await covered(admin, 'CUSTOM_RULE')).toEqual(['mail__search', 'search']);
  const own = ['acknowledge', 'budgets', 'policies', 'recall', 'remember', 'yell'].map((name) => `checkrein__${name}`);
  expect(await covered(admin, 'BATTERY_RULE')).toEqual([...own, 'github__get_me']);
  const uncovered = await covered(admin, 'NO_RULE');
  expect(withoutMail(uncovered)).toEqual(['recall', 'refund', 'save_note', 'send_mail']);
  const trajectory = appa(['mcp/github/issue_read', 'allow'], ['mcp/checkrein/remember', 'deny']);
  expect(await replay(loadText(effectiveSource), trajectory)).toMatchObject({ status: 'passed' });

  await save(admin, HEAD + tool('*', 'annotator = "noop"', 'requires = { trust = "trusted" }'));
  const { coverage } = await state(admin, 'coverage { coverage tools }');
  expect(coverage.filter(({ tools }) => tools > 0)).toEqual([
    { coverage: 'BATTERY_RULE', tools: own.length },
    { coverage: 'CATCH_ALL_RULE', tools: uncovered.length + 3 },
  ]);
  expect((await admin.run('{ tools(search: "recall") { nodes { coverage } } }')).nodes).toEqual([
    { coverage: 'BATTERY_RULE' },
    { coverage: 'CATCH_ALL_RULE' },
  ]);
  expect((await save(admin, including('nope'))).error).toContain('Cannot include "batteries/nope"');
});

test('a battery refuses its tools until it has what it needs, and then makes a version', async ({ admin, agent }) => {
  await register(admin, 'crm__read');
  await setBattery(admin, 'crm', `# needs-credential: CRM\n# needs-setting: internalDomains\n${HEAD}${READ}`);
  const waiting = await save(admin, including('crm') + ANY);
  expect(waiting.warnings).toEqual([expect.stringContaining('the credential CRM and the setting internalDomains')]);
  expect(await covered(admin, 'NOT_ENFORCED')).toEqual(['crm__read']);
  expect(await replay(loadText(waiting.effectiveSource), appa(['mcp/crm/read', 'deny']))).toMatchObject({
    status: 'passed',
  });
  expect(await (await fresh(agent)).tries('crm__read')).toBe('DENY FLOW');

  await setCredential(admin, 'CRM', 'value');
  await admin.run('mutation { updateOrganization(input: { internalDomains: ["example.com"] }) { id } }');
  expect(await state(admin)).toMatchObject({
    warnings: [],
    active: { number: 4, enforcedBatteries: ['crm', 'checkrein'] },
  });
  expect(await (await fresh(agent)).tries('crm__read')).toBe('ALLOW');
  await setCredential(admin, 'OTHER', 'value');
  await admin.run('mutation { deleteCredential(name: "CRM") }');
  expect((await state(admin)).active).toMatchObject({ number: 5, enforcedBatteries: ['checkrein'] });
});

test('a change to an included battery must pass the tests', async ({ admin }) => {
  expect(await setBattery(admin, 'crm', HEAD + READ)).toEqual({ status: 'AVAILABLE', missing: [] });
  await save(admin, including('crm') + POST, { tests: [NO_LEAK] });
  expect((await refusal(setBattery(admin, 'crm', HEAD + tool('mcp/crm/read')))).message).toContain('Expected deny');
  await setBattery(admin, 'crm', HEAD + READ + tool('mcp/crm/ping'));
  expect((await state(admin)).active).toMatchObject({
    number: 3,
    diff: "  batteries/crm:\n+ [[policy.tool]]\n+ name = 'mcp/crm/ping'",
  });
  const remove = () => admin.run('mutation { deleteFlowBattery(name: "crm") }');
  expect(await refusal(remove())).toMatchObject({ code: 'CONFLICT' });
  await save(admin, HEAD + READ + POST);
  expect(await remove()).toBe('crm');
  for (const name of ['checkrein', '../x']) {
    expect(await refusal(setBattery(admin, name, HEAD))).toMatchObject({ field: 'name' });
  }
  for (const source of ['[', `# needs-setting: colour\n${HEAD}`]) {
    expect((await refusal(setBattery(admin, 'crm', source))).message).toContain('batteries/crm:1:');
  }
});

const annotated = (...lines) =>
  HEAD + tool('mcp/crm/read', 'annotator = "a"') + annotator('a') + bind('annotators.a', ...lines);

test('a command is refused by name, in a policy and in a battery', async ({ admin }) => {
  const source = annotated('command = ["true"]');
  expect((await save(admin, source)).error).toContain('The binding "a" has a command');
  expect((await refusal(setBattery(admin, 'crm', source))).message).toContain('The binding "a" has a command');
});

test('a credential goes to a new address only with credentials:update, even for a test', async () => {
  const answer = { delta: {}, requires: { attention: [], history: [] }, emits: [] };
  const external = await receiver((response) => response.end(JSON.stringify({ version: 1, answer })));
  const server = await (await install()).start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1' });
  const admin = new Admin(server.url, OWNER_KEY);
  const editor = await admin.createKey('CUSTOM', { scopes: ['flowPolicy:read', 'flowPolicy:update'] });
  const sendingTo = (path) => annotated(`url = "${external.url}/${path}"`, 'token_env = "TOKEN"');
  const tests = [{ name: 'read', source: appa(['mcp/crm/read', 'allow']) }];
  expect((await save(admin, sendingTo('one'))).warnings).toEqual([expect.stringContaining('No credential TOKEN')]);
  expect(await setBattery(editor, 'crm', sendingTo('two'))).toMatchObject({ missing: [{ name: 'TOKEN' }] });
  await setCredential(admin, 'TOKEN', 'sesame');
  for (const source of [sendingTo('two'), including('crm')]) {
    expect((await refusal(save(editor, source, { tests }))).message).toContain('credentials:update');
  }
  expect(await save(editor, sendingTo('one'), { tests })).toMatchObject({ error: null, active: { number: 3 } });
  expect(external.requests).toMatchObject([{ path: '/one', headers: { authorization: 'Bearer sesame' } }]);
});

test("plain names and Checkrein's own tools never stand for each other", async ({ admin, agent }) => {
  await register(admin, 'recall');
  const tests = [{ name: 'memory', source: appa(['mcp/crm/read', 'allow'], ['mcp/checkrein/remember', 'deny']) }];
  expect(await save(admin, HEAD + READ + tool('remember'), { tests })).toMatchObject({
    error: null,
    refusedTools: expect.arrayContaining(['recall']),
  });
  expect(await (await fresh(agent)).tries('recall')).toBe('DENY FLOW');
});

test('memory is open at the starting label, and shut once audience or trust has narrowed', async ({ admin }) => {
  const source = `${HEAD}trust_chain = ["low", "middle", "high"]
[policy.deployment]
starting_label = { trust = "middle", audience = ["internal"] }
${READ}${tool('mcp/hr/read', 'delta = { audience = ["self"] }')}${tool('mcp/web/read', 'delta = { trust = "low" }')}`;
  const tests = Object.entries({ crm: 'allow', hr: 'deny', web: 'deny' }).map(([name, expected]) => ({
    name,
    source: appa(
      ['mcp/checkrein/remember', 'allow'],
      [`mcp/${name}/read`, 'allow'],
      ['mcp/checkrein/remember', expected],
    ),
  }));
  expect(await save(admin, source, { tests })).toMatchObject({ error: null, active: { number: 2 } });
});

test('switching enforcement is logged once, and makes no version', async ({ admin }) => {
  await parallel(2, () => admin.run('mutation { setFlowEnforcement(enforced: false) }'));
  expect(await state(admin, 'enforced active { number }')).toEqual({ enforced: false, active: { number: 1 } });
  expect(await admin.run('{ events(types: [ORGANIZATION_UPDATED]) { nodes { after } } }')).toEqual({
    nodes: [{ after: { flowEnforced: false } }],
  });
});
