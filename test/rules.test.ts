import { expect } from 'vitest';
import { answer, ask, hold } from './kit/approvals.ts';
import { NODES, refusal, summary, test } from './kit/index.ts';
import { actions, createRule, fromTemplate, logged, updateRule } from './kit/rules.ts';

test.for([
  ['LOG_ONLY', 'LOG_ONLY', 'ALLOW', 'ALLOW'],
  ['NOTIFY_ADMIN', 'NOTIFY_ADMIN', 'ALLOW', 'ALLOW'],
  ['ALERT', 'ALERT', 'ALLOW', 'ALLOW'],
  ['DENY_CALL', 'DENY_CALL', 'DENY RULE', 'ALLOW'],
  ['PAUSE_AGENT', 'PAUSE', 'PAUSED RULE', 'PAUSED AGENT_PAUSED'],
  ['KILL_AGENT', 'KILL', 'DENY RULE', 'DENY AGENT_KILLED'],
])('%s is logged as %s, gives %s, and then %s', async ([given, action, outcome, next], { admin, agent }) => {
  const id = await createRule(admin, given, { when: 'call.arguments.bad', severity: 'CRITICAL' });
  const decision = await agent.check('search', { bad: true });
  expect([summary(decision), await agent.on(NODES[1]).tries('search')]).toEqual([outcome, next]);
  expect(await logged(admin, 'action severity rule { id } decision { id } alert { open }')).toEqual([
    {
      action,
      severity: 'CRITICAL',
      rule: { id },
      decision: { id: decision.id },
      alert: action === 'ALERT' ? { open: true } : null,
    },
  ]);
});

test('of several rules each is logged, and the strongest wins', async ({ admin, agent }) => {
  for (const action of ['PAUSE_AGENT', 'LOG_ONLY', 'DENY_CALL']) await createRule(admin, action);
  expect(await agent.tries('search')).toBe('PAUSED RULE RULE');
  expect(await actions(admin)).toEqual(['LOG_ONLY', 'DENY_CALL', 'PAUSE']);
  await admin.intervene('resume', agent);
  await createRule(admin, 'KILL_AGENT');
  expect(await agent.tries('search')).toBe('DENY RULE RULE RULE');
  expect(await agent.on(NODES[1]).tries('search')).toBe('DENY AGENT_KILLED');
});

test('a rule for listed agents leaves the others alone, and sees refused calls', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await createRule(admin, 'PAUSE_AGENT', { when: '"UNKNOWN_TOOL" in decision.reasons', appliesTo: ['other'] });
  for (const caller of [agent, other]) expect(await caller.tries('nothing')).toBe('DENY UNKNOWN_TOOL');
  expect([await agent.tries('search'), await other.tries('search')]).toEqual(['ALLOW', 'PAUSED AGENT_PAUSED']);
});

test('a kill cancels an approval that the same checkMany opened', async ({ admin, agent }) => {
  await createRule(admin, 'KILL_AGENT', { when: 'call.tool == "search"' });
  const inputs = ['refund', 'search', 'refund'].map((tool) => ({ sessionId: agent.sessionId, tool, arguments: {} }));
  const query = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { outcome reasons { code } } }';
  expect((await agent.run(query, { inputs })).map(summary)).toEqual([
    'ASK PERMISSION',
    'DENY RULE',
    'DENY AGENT_KILLED',
  ]);
  expect((await admin.run('{ approvals { nodes { status } } }')).nodes).toEqual([{ status: 'CANCELLED' }]);
});

test('rules do not see the retries of a pending approval, but do see the approved call', async ({ admin, agent }) => {
  await createRule(admin, 'LOG_ONLY');
  const id = await hold(agent);
  for (const node of NODES) await ask(agent.on(node));
  await answer(admin, 'approve', id);
  await ask(agent);
  expect((await logged(admin, 'decision { outcome }')).map(({ decision }) => decision.outcome)).toEqual([
    'ASK',
    'ALLOW',
  ]);
});

test('a missing argument does not match; a mistyped one denies, with no intervention', async ({ admin, agent }) => {
  await createRule(admin, 'KILL_AGENT', { when: 'call.arguments.amount > 100' });
  expect(await agent.tries('search')).toBe('ALLOW');
  expect(await agent.check('search', { amount: '101' })).toMatchObject({
    outcome: 'DENY',
    reasons: [{ code: 'RULE', message: expect.stringContaining('cannot be evaluated') }],
  });
  expect(await actions(admin)).toEqual([]);
});

test('a part about the tool keeps its parentheses', async ({ admin, agent }) => {
  await createRule(admin, 'DENY_CALL', {
    when: '(call.tool == "search") == (call.workflow != "😀") && call.arguments.x',
  });
  expect(await agent.tries('search', { x: true })).toBe('DENY RULE');
  expect(await agent.tries('refund', { x: true })).toBe('ASK PERMISSION');
});

test('a faulty rule is refused, a faulty condition with its position', async ({ admin }) => {
  for (const [more, field, message] of [
    [{ when: 'true &&\n  cal.tool == "a"' }, 'when', /cal.*line 2, column 3/],
    [{ when: 'call.tool > 1' }, 'when', /line 1, column 1/],
    [{ when: 'call.text.matches("(")' }, 'when', /Invalid pattern.*column 19/],
    [{ when: 'now.getHours("Europe/Berln") > 1' }, 'when', /Invalid time zone.*column 14/],
    [{ when: 'now - duration("soon") < now' }, 'when', /Invalid duration.*column 16/],
    [{ when: 'result.failed' }, 'action', /has run by then/],
    [{ threshold: { windowSeconds: 1 } }, 'threshold', /count or a sum/],
    [{ threshold: { count: 1, windowSeconds: 0 } }, 'threshold.windowSeconds', /1/],
  ]) {
    expect(await refusal(createRule(admin, 'DENY_CALL', more))).toMatchObject({
      field,
      message: expect.stringMatching(message),
    });
  }
});

test('edits make versions, which every node follows and the log points to', async ({ admin, agent }) => {
  const id = await createRule(admin, 'DENY_CALL');
  const far = agent.on(NODES[1]);
  expect(await far.tries('search')).toBe('DENY RULE');
  await updateRule(admin, id, { enabled: false });
  expect(await far.tries('search')).toBe('ALLOW');
  expect((await refusal(updateRule(admin, id, { name: 'Late', expectedVersion: 1 }))).code).toBe('CONFLICT');
  await admin.run(`mutation { restoreRule(id: "${id}", version: 1) { id } }`);
  expect(await far.tries('search')).toBe('DENY RULE');
  expect((await logged(admin, 'ruleVersion { number }')).map(({ ruleVersion }) => ruleVersion.number)).toEqual([1, 3]);
  expect((await admin.run(`{ rule(id: "${id}") { current { diff } } }`)).current.diff).toMatch(/\+ ?enabled: true/);
});

async function createPolicy(admin, enforcement) {
  const input = { name: enforcement, category: 'CODE_OF_CONDUCT', content: 'Be kind.', enforcement };
  return (await admin.run('mutation($input: CreatePolicyInput!) { createPolicy(input: $input) { id } }', { input })).id;
}

test('only the rule of a mandatory policy can refuse, also after a downgrade', async ({ admin, agent }) => {
  const advice = await createPolicy(admin, 'RECOMMENDED');
  for (const action of ['DENY_CALL', 'PAUSE_AGENT', 'KILL_AGENT']) {
    expect((await refusal(createRule(admin, action, { policyId: advice }))).field).toBe('action');
  }
  const policyId = await createPolicy(admin, 'MANDATORY');
  await createRule(admin, 'DENY_CALL', { policyId, when: 'call.arguments.n > 1' });
  for (const n of [2, 'two']) expect(await agent.tries('search', { n })).toBe('DENY RULE');
  await admin.run(`mutation { updatePolicy(id: "${policyId}", input: { enforcement: RECOMMENDED }) { id } }`);
  for (const n of [2, 'two']) expect(await agent.tries('search', { n })).toBe('ALLOW');
  expect(await actions(admin)).toEqual(['DENY_CALL', 'ALERT']);
});

test('the compliance report counts violating calls by policy and agent, as of a moment', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const [often, once] = [await createPolicy(admin, 'RECOMMENDED'), await createPolicy(admin, 'INFORMATIONAL')];
  for (const action of ['ALERT', 'LOG_ONLY'])
    await createRule(admin, action, { policyId: often, when: 'call.arguments.a' });
  await createRule(admin, 'ALERT', { policyId: once, when: 'call.arguments.b' });
  const { createdAt } = await agent.check('search', { a: true }, {}, 'createdAt');
  await other.check('search');
  await agent.check('search', { a: true, b: true });
  const report = async (asOf?) => {
    const query =
      'query($asOf: DateTime) { complianceReport(asOf: $asOf) { nodes { agent { handle } violations { policy { id } count } } } }';
    const { nodes } = await admin.run(query, { asOf });
    return Object.fromEntries(nodes.map((n) => [n.agent.handle, n.violations.map((v) => [v.policy.id, v.count])]));
  };
  expect(await report()).toEqual({
    worker: [
      [often, 2],
      [once, 1],
    ],
    other: [],
  });
  expect(await report(createdAt)).toEqual({ worker: [[often, 1]], other: [] });
});

test('a rule on tokens or spend lists the agents that report none', async ({ admin, agent }) => {
  await admin.createAgent('silent');
  await agent.report((await agent.check('search')).id, { tokens: 5 });
  const without = async (template, more?) => {
    const id = await fromTemplate(admin, template, more);
    const rule = await admin.run(`{ rule(id: "${id}") { agentsWithoutUsage { nodes { handle } } } }`);
    return rule.agentsWithoutUsage.nodes.map(({ handle }) => handle).sort();
  };
  expect(await without('ABNORMAL_TOKEN_USE')).toEqual(['silent']);
  expect(await without('SPEND')).toEqual(['silent', 'worker']);
  expect(await without('SPEND', { appliesTo: ['worker'] })).toEqual(['worker']);
  expect(await without('EXCESSIVE_CALLS')).toEqual([]);
});

test('rules are filtered', async ({ admin }) => {
  const policyId = await createPolicy(admin, 'RECOMMENDED');
  const id = await createRule(admin, 'ALERT', { name: 'Tone', category: 'COMMUNICATION', enabled: false, policyId });
  for (const filter of [
    'category: COMMUNICATION',
    'action: ALERT',
    'enabled: false',
    'search: "ton"',
    `policyId: "${policyId}"`,
  ]) {
    expect((await admin.run(`{ rules(${filter}) { nodes { id } } }`)).nodes).toEqual([{ id }]);
  }
});
