import { expect } from 'vitest';
import { answer, ask, grant } from './kit/approvals.ts';
import { authority, bind, sanitizer, tool } from './kit/flow.ts';
import { audienceOf, checkMany, govern, governed, POST, READ, sessionOf } from './kit/flow-live.ts';
import { createOrganization, install, NODES, parallel, refusal, summary, test } from './kit/index.ts';
import { createRule } from './kit/rules.ts';

const ONCE = tool('refund', "effects = ['paid']", "requires = { effects = { excludes = ['paid'] } }");
const reviewer = (builtin) =>
  authority('reviewer', "permits = { audience_missing = ['public'] }") +
  bind('authorities.reviewer', `builtin = '${builtin}'`);

test('a session that has read internal data is refused a public post, and a fresh one is not', async ({ admin }) => {
  const agent = await governed(admin, READ, POST);
  expect(await agent.tries('save_note')).toBe('ALLOW');
  const read = await agent.check('search');
  expect(await agent.tries('search')).toBe('ALLOW');

  const post = await agent.on(NODES[1]).check('save_note');
  expect(summary(post)).toBe('DENY FLOW');
  expect(post.reasons[0].message).toContain(`narrowed by search (${read.id})`);
  expect(post.reasons[0].message).toContain('a session that has not read it');
  expect(await agent.tries('save_note', {}, { sessionId: await agent.startSession() })).toBe('ALLOW');

  const state = { label: { trust: 'trusted', audience: 'internal' }, recordedEffects: [], reservedEffects: [] };
  expect(await sessionOf(admin, agent.sessionId)).toEqual({
    flowPolicyVersion: { number: 2 },
    flow: state,
    flowHistory: { nodes: [{ kind: 'CALL', decision: { id: read.id }, state }] },
  });
  expect(await sessionOf(await admin.createAgent('other'), agent.sessionId)).toBeNull();
});

test('a call that is refused or held changes nothing', async ({ admin }) => {
  const agent = await governed(admin, tool('refund', "delta = { audience = ['internal'] }", "effects = ['paid']"));
  await admin.setDefault('apply_scenario', 'ASK');
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
  await admin.setDefault('apply_scenario', [0, 60]);
  expect(await agent.tries('refund')).toBe('DENY BUDGET');
  await admin.setDefault('apply_scenario', 'ALLOW');
  await createRule(admin, 'DENY_CALL', { when: 'call.tool == "refund"' });
  expect(await agent.tries('refund')).toBe('DENY RULE');
  expect(await agent.tries('search')).toBe('DENY FLOW');
  expect((await sessionOf(agent)).flowHistory.nodes).toEqual([]);
});

test('a read and a post racing on two nodes are decided in the order of the log', async ({ admin }) => {
  const agent = await governed(admin, READ, POST);
  await parallel(20, async (i) => {
    const more = { sessionId: await agent.startSession() };
    const send = (name, node) => agent.on(NODES[node % 2]).check(name, {}, more, 'outcome sequence');
    // The posting node has seen the label while it was public.
    await send('save_note', i + 1);
    const [read, post] = await Promise.all([send('search', i), send('save_note', i + 1)]);
    expect(post.outcome).toBe(post.sequence < read.sequence ? 'ALLOW' : 'DENY');
    expect((await send('save_note', i + 1)).outcome).toBe('DENY');
  });
  const decided = await checkMany(agent, ['save_note'], ['search'], ['save_note']);
  expect(decided.map(summary)).toEqual(['ALLOW', 'ALLOW', 'DENY FLOW']);
});

test('the label and reserved effects survive a crash', async () => {
  const installation = await install();
  const first = await installation.start();
  const agent = await governed(await createOrganization(first.url), READ, POST, ONCE);
  const [read, refund] = [await agent.check('search'), await agent.check('refund')];
  await first.stop('SIGKILL');

  const again = agent.on((await installation.start()).url);
  await again.report(refund.id, { status: 'FAILED' });
  expect((await again.check('save_note')).reasons[0].message).toContain(read.id);
  expect(await again.tries('refund')).toBe('ALLOW');
});

test('effects are reserved by an ALLOW, and settled once by its result', async ({ admin }) => {
  const agent = await governed(admin, ONCE, tool('search', "requires = { effects = { contains = ['paid'] } }"));
  const racing = await parallel(6, (i) => agent.on(NODES[i % 2]).check('refund'));
  const [first, ...others] = racing.filter(({ outcome }) => outcome === 'ALLOW');
  expect(others).toEqual([]);
  expect(await agent.tries('search')).toBe('DENY FLOW');
  await agent.on(NODES[1]).report(first.id, { status: 'FAILED' });

  const second = await agent.check('refund', {}, { requestId: 'r' });
  expect(await agent.check('refund', {}, { requestId: 'r' })).toEqual(second);
  await agent.report(first.id, { status: 'FAILED' });
  expect((await sessionOf(agent)).flow).toMatchObject({ recordedEffects: [], reservedEffects: ['paid'] });
  await agent.report(second.id);
  expect([await agent.tries('search'), await agent.tries('refund')]).toEqual(['ALLOW', 'DENY FLOW']);
  const { flow, flowHistory } = await sessionOf(agent);
  expect(flow).toMatchObject({ recordedEffects: ['paid'], reservedEffects: [] });
  expect(flowHistory.nodes.map(({ kind }) => kind)).toEqual(['RESULT', 'CALL', 'RESULT', 'CALL']);

  const more = { sessionId: await agent.startSession() };
  await agent.report((await agent.check('refund', {}, more)).id, { status: 'UNKNOWN' });
  expect([await agent.tries('refund', {}, more), await agent.tries('search', {}, more)]).toEqual([
    'DENY FLOW',
    'DENY FLOW',
  ]);
});

test('a session keeps the version that it started with', async ({ admin, agent }) => {
  await govern(admin, READ, POST);
  const calls = async (more) => [
    await agent.check('search', {}, more, 'outcome flowVersion'),
    await agent.check('save_note', {}, more, 'outcome flowVersion'),
  ];
  expect((await calls({}))[1]).toEqual({ outcome: 'ALLOW', flowVersion: 1 });
  expect((await calls({ sessionId: await agent.startSession() }))[1]).toEqual({ outcome: 'DENY', flowVersion: 2 });
});

test('a human authority is an approval that no grant covers, bound to the gaps shown', async ({ admin }) => {
  const narrower = tool('refund', "delta = { audience = ['self'] }");
  const agent = await governed(admin, READ, POST, narrower, reviewer('hitl'));
  await grant(admin, agent, { tool: 'save_note' });
  await agent.check('search');
  const post = () => ask(agent, {}, 'save_note');
  const held = await post();
  expect(summary(held)).toBe('ASK FLOW');
  await answer(admin, 'approve', held.approval.id);
  expect(summary(await post())).toBe('ALLOW');
  expect(await audienceOf(agent)).toBe('internal');

  const second = await post();
  await answer(admin, 'approve', second.approval.id);
  await agent.check('refund');
  const third = await post();
  expect(summary(third)).toBe('ASK FLOW');
  expect(third.approval.id).not.toBe(second.approval.id);
  await answer(admin, 'reject', third.approval.id);
  expect(summary(await post())).toBe('DENY APPROVAL_REJECTED');
});

test('an automatic authority approves, and an unbound one does not', async ({ admin }) => {
  const agent = await governed(admin, READ, POST, reviewer('approve'));
  expect((await checkMany(agent, ['search'], ['save_note'])).map(summary)).toEqual(['ALLOW', 'ALLOW']);
  await govern(admin, READ, POST, authority('reviewer', "permits = { audience_missing = ['public'] }"));
  agent.sessionId = await agent.startSession();
  expect((await checkMany(agent, ['search'], ['save_note'])).map(summary)).toEqual(['ALLOW', 'DENY FLOW']);
});

test('with enforcement off, labels move and decisions record what would have been refused', async ({ admin }) => {
  const agent = await governed(admin, READ, POST);
  const enforce = (on) => admin.run(`mutation { setFlowEnforcement(enforced: ${on}) }`);
  const check = (name) => agent.on(NODES[1]).check(name, {}, {}, 'outcome wouldHaveBeen unenforcedReasons { code }');
  await enforce(false);
  expect(await check('search')).toEqual({ outcome: 'ALLOW', wouldHaveBeen: null, unenforcedReasons: [] });
  const waived = { outcome: 'ALLOW', wouldHaveBeen: 'DENY', unenforcedReasons: [{ code: 'FLOW' }] };
  expect([await check('save_note'), await check('refund')]).toEqual([waived, waived]);
  await enforce(true);
  expect(await check('save_note')).toEqual({ outcome: 'DENY', wouldHaveBeen: null, unenforcedReasons: [] });
});

test("`internal` is the organization's domains as they are now, and a refusal quotes no secret", async ({ admin }) => {
  const agent = await governed(admin, READ, tool('send_mail', "requires = { audience = { contains = ['$to'] } }"));
  await agent.check('search');
  expect(await agent.tries('send_mail', { to: 'a@corp.example' })).toBe('DENY FLOW');
  await admin.run('mutation { updateOrganization(input: { internalDomains: ["corp.example"] }) { id } }');
  expect(await agent.tries('send_mail', { to: 'a@corp.example' })).toBe('ALLOW');

  const secret = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
  const decision = await agent.check('send_mail', { to: secret });
  expect(decision.reasons[0].code).toBe('FLOW');
  expect(JSON.stringify(decision)).not.toContain(secret);
});

test('no sanitizer is applied for a caller that runs the tool itself', async ({ admin }) => {
  const permits = "permits = { audience = { from = ['internal'], to = ['public'] } }";
  const agent = await governed(
    admin,
    READ,
    POST,
    sanitizer('scrub', "on = ['tool_input', 'tool_output']", permits),
    "[policy.deployment]\nconfined_results = ['search']\n",
    bind('sanitizers.scrub', "builtin = 'redact-email'"),
  );
  await agent.check('search');
  expect(await audienceOf(agent)).toBe('internal');
  expect((await agent.check('save_note')).reasons[0].message).toContain('only where this server runs the tool');
  expect((await refusal(agent.check('save_note', {}, { served: true }))).message).toContain('served');
});

test('the dry run explains the gate, and moves no label', async ({ admin }) => {
  const agent = await governed(admin, READ, POST);
  async function explain(name, sessionId?) {
    const query = 'query($input: ExplainCallInput!) { explainCall(input: $input) { steps { gate outcome } } }';
    const { steps } = await agent.run(query, { input: { tool: name, sessionId } });
    return steps.find(({ gate }) => gate === 'FLOW').outcome;
  }
  expect([await explain('search', agent.sessionId), await audienceOf(agent)]).toEqual(['ALLOW', 'public']);
  await agent.check('search');
  expect(await explain('save_note', agent.sessionId)).toBe('DENY');
  expect([await explain('save_note'), await explain('refund')]).toEqual(['ALLOW', 'DENY']);
});

test('a secret in an argument never becomes part of a label', async ({ admin }) => {
  const agent = await governed(
    admin,
    tool('search', "delta = { audience = ['@chat:channel/$id'] }"),
    bind('audience.chat', "url = 'https://chat.invalid'", "selectors = [{ template = 'channel/<id>' }]"),
  );
  // A new organization's rule would refuse the call first.
  const [{ id }] = (await admin.run('{ rules { nodes { id } } }')).nodes;
  await admin.run('mutation($id: ID!) { updateRule(id: $id, input: { enabled: false }) { id } }', { id });
  await agent.check('search', { id: 'general' });
  expect(await audienceOf(agent)).toBe('@chat:channel/general');
  expect(await agent.tries('search', { id: `ghp_${'a1B2c3D4e5F6'.repeat(3)}` })).toBe('ALLOW');
  expect(await audienceOf(agent)).toBe('nobody');
});
