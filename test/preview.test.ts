import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { seeded } from '../bench/kit/fleet.ts';
import { answer, ask, grant, hold } from './kit/approvals.ts';
import { annotator, bind, HEAD, tool } from './kit/flow.ts';
import { checkMany, govern, POST, READ } from './kit/flow-live.ts';
import { checkrein, createOrganization, NODES, tally, test } from './kit/index.ts';
import { acknowledge, createPolicy } from './kit/policies.ts';
import { answerProposal, assess, propose } from './kit/proposals.ts';
import { createRule } from './kit/rules.ts';

const previewOf = async (admin, draft, since?) => {
  const { faults, preview } = await assess(admin, draft, since);
  expect(faults).toEqual([]);
  return preview;
};
const lines = ({ flips }) => flips.map((f) => `${f.agent.handle} ${f.toolName} ${f.from} ${f.to} ${f.count}`).sort();
const flipsOf = async (admin, draft) => lines(await previewOf(admin, draft));

const limit = (max, windowSeconds) => ({ effect: 'LIMIT', limit: { max, windowSeconds } });
const byDefault = (workflow, permission) => ({ grid: { defaults: [{ workflow, permission }] } });
const DENY_ALL = {
  grid: { addCeilings: [{ workflow: 'run_assistant', permission: { effect: 'DENY' }, when: 'true' }] },
};
const repeated = (count, ...call) => Array.from({ length: count }, () => call);

const setTrial = (admin, { id }, until) =>
  admin.run('mutation($id: ID!, $until: DateTime) { setAgentTrial(agentId: $id, until: $until) { id } }', {
    id,
    until,
  });
const erase = (admin, { id }) =>
  admin.run('mutation($input: EraseArgumentsInput!) { eraseArguments(input: $input) { __typename } }', {
    input: { decisionIds: [id] },
  });
const inAnHour = () => new Date(Date.now() + 3_600_000);

test('a budget is carried along, and its window rolls', async ({ admin, agent }) => {
  await checkMany(agent, ...repeated(5, 'search'));
  await sleep(1050);
  const since = new Date();
  await checkMany(agent, ...repeated(4, 'search'));
  expect(await flipsOf(admin, byDefault('run_assistant', limit(3, 1)))).toEqual(['worker search ALLOW LIMITED 3']);
  expect(await flipsOf(admin, byDefault('run_assistant', limit(3, 60)))).toEqual(['worker search ALLOW LIMITED 6']);
  expect(await previewOf(admin, byDefault('run_assistant', limit(3, 60)), since)).toMatchObject({
    replayed: 4,
    flipped: 1,
  });
});

test('pages neither drop nor repeat a call, whatever its size and characters', async ({ admin, agent }) => {
  for (let i = 0; i < 25; i++) await checkMany(agent, ...repeated(100, 'search'));
  for (let i = 0; i < 4; i++) await agent.check('search', { text: 'many words '.repeat(60_000) });
  await agent.check('odd\x1f\x1e"tool', { text: '\x1f\x1e\0' });
  const preview = await previewOf(admin, byDefault('run_assistant', limit(1500, 3600)));
  expect(preview).toMatchObject({ replayed: 2505, flipped: 1004 });
  expect(preview.flips[0].examples).toHaveLength(3);
});

test('thresholds start afresh at a resumption, and rules on results are counted', async ({ admin, agent }) => {
  await checkMany(agent, ...repeated(3, 'search'));
  await admin.intervene('pause', agent);
  await agent.check('search');
  await admin.intervene('resume', agent);
  for (let i = 0; i < 3; i++) await agent.report((await agent.check('search')).id, { tokens: 60 });
  const rules = [
    { name: 'Calls', when: 'true', action: 'PAUSE_AGENT', threshold: { count: 2, windowSeconds: 60 } },
    {
      name: 'Tokens',
      when: 'true',
      action: 'ALERT',
      threshold: { sum: { of: 'TOKENS', max: 100 }, windowSeconds: 60 },
    },
  ];
  const preview = await previewOf(admin, { rules });
  expect(lines(preview)).toEqual(['worker search ALLOW PAUSED 2']);
  expect(preview.firings).toEqual([
    { name: 'Calls', today: 0, draft: 2 },
    { name: 'Tokens', today: 0, draft: 1 },
  ]);
});

test('approvals, grants, trials and onboarding count as they did at the time', async ({ admin, agent }) => {
  await answer(admin, 'approve', await hold(agent));
  expect(await agent.tries('refund')).toBe('ALLOW');
  await answer(admin, 'reject', await hold(agent, { amount: 1 }));
  await agent.check('refund', { amount: 1 });
  const { id } = await grant(admin, agent);
  expect(await agent.tries('refund')).toBe('ALLOW');
  await admin.run('mutation($id: ID!) { revokeGrant(id: $id) { id } }', { id });
  await agent.check('refund');
  await setTrial(admin, agent, inAnHour());
  expect(await agent.tries('refund')).toBe('ALLOW');
  await setTrial(admin, agent, null);
  await createPolicy(admin, 'Conduct', 'Be kind.');
  expect(await agent.tries('refund')).toBe('DENY NOT_ONBOARDED');

  expect(await flipsOf(admin, byDefault('apply_scenario', { effect: 'DENY' }))).toEqual([
    'worker refund ALLOW DENY 2',
    'worker refund ASK DENY 3',
  ]);
  expect(await flipsOf(admin, byDefault('apply_scenario', { effect: 'ALLOW' }))).toEqual([
    'worker refund ASK ALLOW 3',
    'worker refund DENY ALLOW 1',
  ]);
});

test('a held call that a draft allows counts once, however often it was sent', async ({ admin, agent }) => {
  for (const amount of [1, 2, 3]) {
    const id = await hold(agent, { amount });
    await hold(agent, { amount });
    await answer(admin, 'approve', id);
    await agent.report((await ask(agent, { amount })).id, { tokens: 60 });
  }
  const rules = [
    { name: 'Calls', when: 'true', action: 'ALERT', threshold: { count: 2, windowSeconds: 60 } },
    { name: 'Tokens', when: 'result.tokens > 0', action: 'ALERT' },
  ];
  const preview = await previewOf(admin, { ...byDefault('apply_scenario', limit(3, 60)), rules });
  expect(lines(preview)).toEqual(['worker refund ASK ALLOW 6']);
  expect(preview.firings.map(({ name, draft }) => [name, draft])).toEqual([
    ['Tokens', 3],
    ['Calls', 1],
  ]);
  expect(await flipsOf(admin, byDefault('apply_scenario', limit(2, 60)))).toEqual([
    'worker refund ALLOW LIMITED 1',
    'worker refund ASK ALLOW 4',
    'worker refund ASK LIMITED 2',
  ]);
});

test('what cannot be replayed is counted', async ({ admin, agent }) => {
  await erase(admin, await agent.check('search', { q: 'private' }));
  await agent.check('search', { password: 'hunter2' });
  await admin.setDefault('record_data', 'ALLOW');
  await agent.check('save_note');
  const source =
    HEAD +
    tool('search') +
    tool('save_note', 'annotator = "a"') +
    annotator('a') +
    bind('annotators.a', 'url = "https://annotator.invalid/"');
  expect(await previewOf(admin, { flow: { source } })).toMatchObject({
    replayed: 1,
    flipped: 0,
    erased: 1,
    masked: 1,
    externals: 1,
  });

  // No outcome rests on an external while the flow policy is not enforced.
  await admin.run('mutation { setFlowEnforcement(enforced: false) }');
  const rules = [{ name: 'No notes', when: 'call.tool == "save_note"', action: 'DENY_CALL' }];
  expect(await previewOf(admin, { flow: { source }, rules })).toMatchObject({ replayed: 2, flipped: 1, externals: 0 });
});

const TOOLS = ['search', 'save_note', 'refund', 'send_mail', 'stranger'];
const WORKFLOWS = ['record_data', 'apply_scenario', 'send_communication'];
const REST = tool('*', 'annotator = "noop"');
const FLOWS = [
  READ + POST + REST,
  tool('refund', 'effects = ["paid"]') + tool('send_mail', 'requires = { effects = { contains = ["paid"] } }') + REST,
];

test.for([1, 2, 3])('a preview flips just what running under the draft would (seed %i)', async (seed, { admin }) => {
  const draft = {
    grid: {
      defaults: [{ workflow: 'apply_scenario', permission: limit(4, 3600) }],
      addCeilings: [
        { workflow: 'send_communication', permission: { effect: 'ASK' }, when: 'call.arguments.amount > 7' },
      ],
    },
    rules: [
      {
        name: 'Sum',
        when: 'call.tool == "save_note"',
        action: 'DENY_CALL',
        threshold: { sum: { of: 'ARGUMENT', argument: 'amount', max: 25 }, windowSeconds: 3600 },
      },
    ],
    flow: { source: HEAD + FLOWS[seed % 2] },
  };
  const twin = await createOrganization(NODES[0]);
  for (const own of [admin, twin]) await govern(own, REST);
  await answerProposal(twin, 'approve', await propose(twin, draft));
  const [before, after] = await Promise.all(
    [admin, twin].map(async (own) => {
      const [random, agent, outcomes] = [seeded(seed), await own.createAgent(), []];
      for (let i = 0; i < 60; i++) {
        if (random(8) === 0) agent.sessionId = await agent.startSession();
        const name = TOOLS[random(TOOLS.length)];
        const { id, outcome } = await agent.check(name, { amount: random(10), i });
        const status = random(3) ? 'SUCCEEDED' : 'FAILED';
        if (outcome === 'ALLOW') await agent.report(id, { status });
        outcomes.push({ name, outcome });
      }
      return outcomes;
    }),
  );
  const flips = before.flatMap(({ name, outcome }, i) =>
    outcome === after[i].outcome ? [] : `worker ${name} ${outcome} ${after[i].outcome}`,
  );
  expect(flips.length).toBeGreaterThan(5);
  expect(await flipsOf(admin, draft)).toEqual(
    Object.entries(tally(flips))
      .map((flip) => flip.join(' '))
      .sort(),
  );
});

test.for([1, 2, 3])('the unchanged policy flips nothing, whatever happened (seed %i)', async (seed, { admin }) => {
  const random = seeded(seed);
  const pick = (items) => items[random(items.length)];
  const agents = [await admin.createAgent('a'), await admin.createAgent('b')];
  const rule = await createRule(admin, 'DENY_CALL', { threshold: { count: 20, windowSeconds: 60 } });
  let source = HEAD + FLOWS[0];
  const saveFlow = () =>
    admin.run('mutation($source: String!) { updateFlowPolicy(source: $source) { error } }', { source });
  await saveFlow();
  const call = (agent, more = {}) => ask(agent, pick([{ amount: random(10) }, { password: 'x' }]), pick(TOOLS), more);
  const during = async (agent, start, end) => {
    const started = await start();
    await call(agent);
    await end(started);
  };
  const happenings = [
    () => admin.setDefault(pick(WORKFLOWS), pick(['ALLOW', 'ASK', 'DENY', [2, 60]])),
    (agent) => admin.setCell(agent, pick(WORKFLOWS), pick(['ALLOW', [1, 1], null])),
    () => admin.setCeilings([pick(WORKFLOWS), pick(['ASK', [1, 60]]), 'call.arguments.amount > 4']),
    () => createRule(admin, 'DENY_CALL', { when: `call.arguments.amount == ${random(10)}` }),
    async (agent) => {
      source = HEAD + pick(FLOWS);
      await saveFlow();
      agent.sessionId = await agent.startSession();
    },
    (agent) =>
      during(
        agent,
        () => admin.intervene('pause', agent),
        () => admin.intervene('resume', agent),
      ),
    (agent) =>
      during(
        agent,
        () => admin.pauseAll(),
        () => admin.resumeAll(),
      ),
    async (agent) => {
      await during(
        agent,
        () => admin.intervene('kill', agent),
        () => admin.intervene('restart', agent),
      );
      agent.sessionId = await agent.startSession();
    },
    (agent) =>
      during(
        agent,
        () => setTrial(admin, agent, inAnHour()),
        () => setTrial(admin, agent, null),
      ),
    (agent) =>
      during(
        agent,
        () => createPolicy(admin, `Policy ${random(1e9)}`, 'Be kind.'),
        (policy) => Promise.all(agents.map((each) => acknowledge(each, policy))),
      ),
    async (agent) => {
      const { approval, outcome } = await ask(agent, { amount: 5 });
      if (outcome === 'ASK') await answer(admin, pick(['approve', 'reject']), approval.id);
      await ask(agent, { amount: 5 });
    },
    (agent) => grant(admin, agent, { tool: 'save_note' }),
    async (agent) => {
      const retry = { requestId: `${random(1e9)}` };
      await agent.check('search', {}, retry);
      await admin.setToolEnabled('search', false);
      await agent.check('search', {}, retry);
      await admin.setToolEnabled('search', true);
    },
    async (agent) => erase(admin, await call(agent)),
  ];
  for (let i = 0; i < 40; i++) {
    const agent = pick(agents);
    await (happenings[i] ?? pick(happenings))(agent);
    const { id, outcome } = await call(agent);
    if (outcome === 'ALLOW') await agent.report(id);
  }

  const { nodes, pageInfo } = await admin.run('{ decisions(first: 100) { nodes { id } pageInfo { hasNextPage } } }');
  expect(pageInfo.hasNextPage).toBe(false);
  const restated = { ...byDefault('run_assistant', { effect: 'ALLOW' }), rules: [{ id: rule }], flow: { source } };
  for (const draft of [{}, restated]) {
    const preview = await previewOf(admin, draft);
    expect(preview).toMatchObject({ flipped: 0, firings: [], replayed: nodes.length - preview.erased });
  }
  expect((await previewOf(admin, DENY_ALL)).flipped).toBeGreaterThan(0);
});

test('the command previews a draft or a flow policy, with progress', async ({ admin, agent }) => {
  await admin.setDefault('record_data', 'ALLOW');
  await admin.setDefault('apply_scenario', 'ALLOW');
  await checkMany(agent, ['save_note'], ['search'], ['save_note'], ['refund', { amount: 500 }]);
  const folder = mkdtempSync(join(tmpdir(), 'checkrein-preview-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const run = (text, ...options) => {
    const file = join(folder, 'file.toml');
    writeFileSync(file, text);
    return checkrein(['policy', 'preview', file, ...options], { CHECKREIN_URL: admin.url, CHECKREIN_KEY: admin.key })
      .exited;
  };

  const flow = await run(`\uFEFF${(HEAD + READ + POST + REST).replaceAll('\n', '\r\n')}`, '--json');
  expect(flow).toMatchObject({ code: 0, stderr: 'checkrein: Read 4 of 4 log entries.\n' });
  expect(JSON.parse(flow.stdout)).toMatchObject({ replayed: 4, flipped: 1 });
  const example = readFileSync('docs/changing-policy.md', 'utf8').split('```toml\n')[1].split('```')[0];
  expect((await run(example)).stdout).toMatch(/^1 of 4 replayed calls.*\nworker +refund +ALLOW +ASK +1 +dec_/s);
  expect(await run('[[rules]]\nname = "Bare"')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('rules.0: when: is required'),
  });
  expect(await run('\n= 1')).toMatchObject({ code: 2, stderr: expect.stringContaining('file.toml:2:') });

  const [battery, including] = [HEAD + READ + POST, `include = ["batteries/desk"]\n${HEAD + REST}`];
  await admin.run('mutation($battery: String!) { setFlowBattery(name: "desk", source: $battery) { name } }', {
    battery,
  });
  mkdirSync(join(folder, 'batteries/desk'), { recursive: true });
  writeFileSync(join(folder, 'batteries/desk/battery.toml'), battery.replaceAll('\n', '\r\n'));
  expect((await run(including)).stdout).toMatch(/^1 of 4/);
  writeFileSync(join(folder, 'batteries/desk/battery.toml'), HEAD + READ);
  expect(await run(including)).toMatchObject({ code: 2, stderr: expect.stringContaining("is not the server's") });
});
