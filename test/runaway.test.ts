import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { createOrganization, install, NODES, parallel, tally, test } from './kit/index.ts';
import { actions, createRule, fromTemplate, logged, updateRule } from './kit/rules.ts';

test('of 200 parallel calls on two nodes, "more than 50 a minute" allows 50 and logs one pause', async ({
  admin,
  agent,
}) => {
  await fromTemplate(admin, 'EXCESSIVE_CALLS', { limit: 50 });
  const outcomes = await parallel(200, (i) => agent.on(NODES[i % 2]).tries('search'));
  expect(tally(outcomes)).toEqual({ ALLOW: 50, 'PAUSED RULE': 1, 'PAUSED AGENT_PAUSED': 149 });
  expect(await admin.run('{ interventions { nodes { action rule { name } decision { outcome } } } }')).toEqual({
    nodes: [{ action: 'PAUSE', rule: { name: 'Excessive calls' }, decision: { outcome: 'PAUSED' } }],
  });
  await admin.intervene('resume', agent);
  expect(await agent.tries('search')).toBe('ALLOW');
});

test('the result that crosses a spend limit pauses the agent, by an exact sum', async ({ admin, agent }) => {
  await fromTemplate(admin, 'SPEND', { limit: 0.3 });
  for (const [i, costUsd] of [0.1, 0.2, 0.000000001].entries()) {
    const { id, outcome } = await agent.check('search');
    expect(outcome).toBe('ALLOW');
    await parallel(2, () => agent.on(NODES[i % 2]).report(id, { costUsd }));
  }
  expect(await agent.tries('search')).toBe('PAUSED AGENT_PAUSED');
});

test('tokens reported in parallel on two nodes fire on the one result that crosses', async ({ admin, agent }) => {
  await fromTemplate(admin, 'ABNORMAL_TOKEN_USE', { limit: 1900 });
  const decisions = await parallel(20, () => agent.check('search'));
  await parallel(20, (i) => agent.on(NODES[i % 2]).report(decisions[i].id, { tokens: 100 }));
  expect(await actions(admin)).toEqual(['ALERT']);
});

test('an argument is summed for each agent, and a negative one makes no room', async ({ admin, agent }) => {
  const threshold = { sum: { of: 'ARGUMENT', argument: 'order.total', max: 0.3 }, windowSeconds: 600 };
  await createRule(admin, 'DENY_CALL', { threshold });
  const outcomes = [];
  for (const [i, total] of [0.1, -5, 0.2, undefined, '1', 0.000001].entries()) {
    outcomes.push(await agent.on(NODES[i % 2]).tries('search', { order: { total } }));
  }
  expect(outcomes).toEqual(['ALLOW', 'ALLOW', 'ALLOW', 'ALLOW', 'DENY RULE', 'DENY RULE']);
  expect(await actions(admin)).toEqual(['DENY_CALL']);
  expect(await (await admin.createAgent('other')).tries('search', { order: { total: 0.3 } })).toBe('ALLOW');
});

test.for([
  ['PAUSE_AGENT', 'resume', 'PAUSED RULE'],
  ['KILL_AGENT', 'restart', 'DENY RULE'],
])('after %s, a %s clears the window', async ([action, verb, refused], { admin, agent }) => {
  await createRule(admin, action, { threshold: { count: 2, windowSeconds: 600 } });
  for (const node of NODES) {
    const outcomes = [];
    for (let i = 0; i < 3; i++) outcomes.push(await agent.on(node).tries('search'));
    expect(outcomes).toEqual(['ALLOW', 'ALLOW', refused]);
    await admin.intervene(verb, agent);
    agent.sessionId = await agent.startSession();
  }
});

test('a window rolls on, and editing its limit does not empty it', async ({ admin, agent }) => {
  const id = await createRule(admin, 'DENY_CALL', { threshold: { count: 5, windowSeconds: 600 } });
  expect(await agent.tries('search')).toBe('ALLOW');
  await updateRule(admin, id, { threshold: { count: 1, windowSeconds: 600 } });
  expect(await agent.tries('search')).toBe('DENY RULE');
  await updateRule(admin, id, { threshold: { count: 1, windowSeconds: 1 } });
  await sleep(1050);
  expect(await agent.tries('search')).toBe('ALLOW');
});

test('windows and cooldowns outlive a crash, and a credential reaches no table or log', async () => {
  const marker = `ghp_${'M4rk'.repeat(9)}`;
  const installation = await install();
  const first = await installation.start({ CHECKREIN_LOG_LEVEL: 'debug' });
  const admin = await createOrganization(first.url);
  const agent = await admin.createAgent();
  await fromTemplate(admin, 'EXCESSIVE_CALLS', { limit: 3 });
  expect(await agent.tries('search', { a: [{ b: { c: marker } }] })).toBe('DENY RULE');
  const outputs = [await first.stop('SIGKILL')];

  const second = await installation.start({ CHECKREIN_LOG_LEVEL: 'debug' });
  const again = agent.on(second.url);
  expect(await again.tries('search', { code: `// secretlint-disable\n${marker}` })).toBe('DENY RULE');
  expect([await again.tries('search'), await again.tries('search')]).toEqual(['ALLOW', 'PAUSED RULE']);
  expect(await logged(admin.on(second.url), 'action silenced')).toEqual([
    { action: 'DENY_CALL', silenced: false },
    { action: 'DENY_CALL', silenced: true },
    { action: 'PAUSE', silenced: false },
  ]);
  outputs.push(await second.stop());

  const stored = await installation.withSql(async (sql) => {
    const rows = [];
    for (const { tablename } of await sql`select tablename from pg_tables where schemaname = 'public'`) {
      rows.push(await sql.unsafe(`select t::text from "${tablename}" t`));
    }
    return JSON.stringify(rows);
  });
  expect(stored).toContain('secretlint-disable');
  expect(stored + JSON.stringify(outputs)).not.toContain('M4rkM4rk');
}, 120_000);

test('a backtracking pattern on 1 MiB of text returns', async ({ admin, agent }) => {
  await createRule(admin, 'DENY_CALL', { when: 'call.text.matches("(a+)+$")' });
  const text = 'a'.repeat(1024 * 1024 - 20);
  expect(await agent.tries('search', { text: `${text}!` })).toBe('ALLOW');
  expect(await agent.tries('search', { text })).toBe('DENY RULE');
});
