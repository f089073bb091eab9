import { expect } from 'vitest';
import { appa, HEAD, tool } from './kit/flow.ts';
import { POST, READ } from './kit/flow-live.ts';
import { NODES, parallel, refusal, tally, test } from './kit/index.ts';
import { answerProposal, assess, propose } from './kit/proposals.ts';
import { createRule, updateRule } from './kit/rules.ts';

const grid = { defaults: [{ workflow: 'record_data', permission: { effect: 'ALLOW' } }] };
const rules = [{ name: 'No gossip', when: 'call.text.contains("gossip")', action: 'DENY_CALL' }];
const flow = { source: HEAD + READ + POST };
const ALL = { grid, rules, flow };

const policyEvents = async (admin) =>
  (await admin.run('{ events(first: 100) { nodes { type } } }')).nodes.filter(({ type }) =>
    /^(PERMISSIONS|RULE|FLOW|TOOL)_/.test(type),
  );

test('a proposal changes nothing until it is approved, and then every part applies', async ({ admin, agent }) => {
  await agent.check('save_note');
  const before = await policyEvents(admin);
  const proposal = await propose(admin, ALL);
  expect(proposal.requiredScopes).toEqual(['permissions:update', 'rules:update', 'flowPolicy:update']);
  expect(proposal.assessment.preview).toMatchObject({ replayed: 1, flipped: 1 });
  for (const line of [
    '- default record_data: ASK\n+ default record_data: ALLOW',
    '+ name: No gossip',
    "+ name = 'search'",
  ]) {
    expect(proposal.assessment.diff).toContain(line);
  }
  expect(await policyEvents(admin)).toEqual(before);

  expect(await answerProposal(admin, 'approve', proposal, 'Fine')).toMatchObject({
    status: 'APPROVED',
    comment: 'Fine',
  });
  const later = (await admin.createAgent('later')).on(NODES[1]);
  expect(await later.tries('save_note')).toBe('ALLOW');
  expect(await later.tries('save_note', { text: 'gossip' })).toBe('DENY RULE');
  await later.check('search');
  expect(await later.tries('save_note')).toBe('DENY FLOW');
});

test('every kind of grid edit applies, each on top of those before it', async ({ admin, agent }) => {
  await admin.setCeilings(['apply_scenario', 'DENY'], ['apply_scenario', 'DENY', 'call.arguments.amount > 5']);
  await agent.check('post');
  const proposal = await propose(admin, {
    grid: {
      workflows: [{ key: 'chat', name: 'Chat' }],
      defaults: [{ workflow: 'chat', permission: { effect: 'ALLOW' } }],
      tiers: [{ agent: 'worker', tier: 'ACT' }],
      cells: [{ agent: 'worker', workflow: 'record_data', permission: { effect: 'DENY' } }],
      removeCeilings: [{ workflow: 'apply_scenario' }],
      addCeilings: [{ workflow: 'chat', permission: { effect: 'ASK' }, when: 'call.tool == "post"' }],
      tools: ['post', 'react'].map((name) => ({ name, workflow: 'chat' })),
      switches: [
        { tool: 'search', enabled: false },
        { tool: 'send_mail', enabled: false, agent: 'worker' },
      ],
    },
  });
  await answerProposal(admin, 'approve', proposal);
  const calls = [
    ['post'],
    ['react'],
    ['save_note'],
    ['refund', { amount: 1 }],
    ['refund', { amount: 9 }],
    ['search'],
    ['send_mail'],
  ];
  expect(await Promise.all(calls.map((call) => agent.tries(...call)))).toEqual([
    'ASK CEILING',
    'ALLOW',
    'DENY PERMISSION',
    'ALLOW',
    'DENY CEILING',
    'DENY TOOL_DISABLED',
    'DENY TOOL_DISABLED',
  ]);
  expect((await admin.run('{ tools(workflow: "chat") { totalCount } }')).totalCount).toBe(2);
});

test('an approver needs the scope of every part', async ({ admin }) => {
  const proposal = await propose(
    await admin.createKey('CUSTOM', { scopes: ['proposals:create', 'decisions:read', 'agents:read'] }),
    ALL,
  );
  const before = await policyEvents(admin);
  for (const lacking of proposal.requiredScopes) {
    const key = await admin.createKey('CUSTOM', {
      scopes: proposal.requiredScopes.filter((scope) => scope !== lacking),
    });
    expect(await refusal(answerProposal(key, 'approve', proposal))).toMatchObject({
      code: 'FORBIDDEN',
      message: expect.stringContaining(lacking),
    });
  }
  expect(await policyEvents(admin)).toEqual(before);
});

test.for(['grid', 'rule', 'flow'])(
  'a %s that has moved is a CONFLICT, and no part applies',
  async (part, { admin }) => {
    const id = await createRule(admin, 'ALERT');
    const proposal = await propose(admin, { ...ALL, rules: [...rules, { id, enabled: false }] });
    if (part === 'grid') await admin.setDefault('apply_scenario', 'DENY');
    if (part === 'rule') await updateRule(admin, id, { name: 'Renamed' });
    if (part === 'flow')
      await admin.run('mutation($source: String!) { updateFlowPolicy(source: $source) { error } }', {
        source: HEAD + READ,
      });
    const before = await policyEvents(admin);
    expect(await refusal(answerProposal(admin, 'approve', proposal))).toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('has moved'),
    });
    expect(await policyEvents(admin)).toEqual(before);
  },
);

test('a change to a part that it does not touch is no conflict, and racing approvals apply it once', async ({
  admin,
}) => {
  const proposal = await propose(admin, { rules });
  await admin.setDefault('apply_scenario', 'DENY');
  const answers = await parallel(6, (i) =>
    answerProposal(admin.on(NODES[i % 2]), 'approve', proposal).then(
      ({ status }) => status,
      ({ code }) => code,
    ),
  );
  expect(tally(answers)).toEqual({ APPROVED: 1, CONFLICT: 5 });
  expect((await admin.run('{ rules(search: "gossip") { totalCount } }')).totalCount).toBe(1);
});

test('a rejected proposal is listed as such, and cannot be approved', async ({ admin }) => {
  const [rejected, open] = [await propose(admin, { grid }), await propose(admin, { rules })];
  await answerProposal(admin, 'reject', rejected);
  expect((await refusal(answerProposal(admin, 'approve', rejected))).code).toBe('CONFLICT');
  const listed = async (filter) =>
    (await admin.run(`{ proposals${filter} { nodes { id } } }`)).nodes.map(({ id }) => id);
  expect(await listed('')).toEqual([open.id, rejected.id]);
  expect(await listed('(status: REJECTED)')).toEqual([rejected.id]);
});

test('each fault is named with its place, and a faulty proposal cannot be approved', async ({ admin }) => {
  const proposal = await propose(admin, {
    grid: {
      ...grid,
      cells: [{ agent: 'nobody', workflow: 'record_data' }],
      addCeilings: [{ workflow: 'record_data', permission: { effect: 'LIMIT' } }],
    },
    rules: [{ ...rules[0], when: 'call.' }, { name: 'Bare' }],
    flow: {
      source: HEAD + tool('a'),
      tests: ['allow', 'deny'].map((name) => ({ name, source: appa(['mcp/x/a', name]) })),
    },
  });
  const { faults, tests, preview } = proposal.assessment;
  expect(faults.map(({ path }) => path)).toEqual(['grid.cells.0', 'grid.addCeilings.0', 'rules.0', 'rules.1', 'flow']);
  expect(tests.map(({ name, passed }) => [name, passed])).toEqual([
    ['allow', true],
    ['deny', false],
  ]);
  expect(preview).toBeNull();
  expect((await refusal(answerProposal(admin, 'approve', proposal))).code).toBe('BAD_USER_INPUT');
  expect((await assess(admin, { grid: { default: [] } })).faults).toEqual([
    { path: 'grid', message: expect.stringContaining('"default"') },
  ]);
  expect((await refusal(propose(admin, {}))).field).toBe('draft');
});

test('nothing that changes the meaning hides in the diff', async ({ admin }) => {
  const id = await createRule(admin, 'DENY_CALL', { when: 'call.text.contains("a b")' });
  const when = 'false // unused\n|| true';
  const { diff } = await assess(admin, {
    grid: { addCeilings: [{ workflow: 'record_data', permission: { effect: 'DENY' }, when }] },
    rules: [
      { id, when: 'call.text.contains("a  b")' },
      { name: 'New', when, action: 'ALERT' },
    ],
    flow: { source: `${HEAD}# \u202eharmless\n${READ}` },
  });
  for (const line of [
    '+ ceiling record_data: DENY when false // unused\\n|| true',
    '+ when: call.text.contains("a  b")',
    '+ when: false // unused\\n|| true',
    '+ # \\u202eharmless',
  ]) {
    expect(diff.split('\n')).toContain(line);
  }
});
