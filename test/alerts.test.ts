import { expect } from 'vitest';
import { passing } from './kit/approvals.ts';
import { NODES, parallel, refusal, tally, test } from './kit/index.ts';
import { actions, createRule, logged } from './kit/rules.ts';

const acknowledge = (admin, id, comment?) =>
  admin.run(
    'mutation($id: ID!, $comment: String) { acknowledgeAlert(id: $id, comment: $comment) { alert { open comment } } }',
    { id, comment },
  );

test('a cooldown silences and counts across nodes, for each agent, and refuses all the same', async ({
  admin,
  agent,
}) => {
  await createRule(admin, 'DENY_CALL');
  expect(tally(await parallel(20, (i) => agent.on(NODES[i % 2]).tries('search')))).toEqual({ 'DENY RULE': 20 });
  await (await admin.createAgent('other')).check('search');
  expect(await logged(admin, 'silenced silencedCount')).toEqual([
    { silenced: false, silencedCount: 19 },
    ...Array(19).fill({ silenced: true, silencedCount: 0 }),
    { silenced: false, silencedCount: 0 },
  ]);
});

test.for([
  ['PAUSE_AGENT', 'resume', 'PAUSED AGENT_PAUSED'],
  ['KILL_AGENT', 'restart', 'DENY AGENT_KILLED'],
])('a cooldown does not suspend %s', async ([action, verb, stopped], { admin, agent }) => {
  await createRule(admin, action, { when: 'call.arguments.bad' });
  for (const node of NODES) {
    await agent.on(node).check('search', { bad: true });
    expect(await agent.tries('search')).toBe(stopped);
    await admin.intervene(verb, agent);
    agent.sessionId = await agent.startSession();
  }
});

test('after its cooldown a rule opens a new alert', async ({ admin, agent }) => {
  await createRule(admin, 'ALERT', { cooldownSeconds: 1 });
  const { createdAt } = await agent.check('search', {}, {}, 'createdAt');
  await passing(new Date(Date.parse(createdAt) + 1000).toISOString());
  await agent.check('search');
  expect(await actions(admin, 'openAlerts: true')).toEqual(['ALERT', 'ALERT']);
});

test('an alert stays open until it is acknowledged, once', async ({ admin, agent }) => {
  await createRule(admin, 'ALERT');
  for (const node of NODES) await agent.on(node).check('search');
  const [first, silenced] = await logged(admin, 'id');
  expect(await logged(admin, 'id', 'openAlerts: true')).toEqual([first]);
  const closed = { alert: { open: false, comment: 'Seen' } };
  expect(await acknowledge(admin, silenced.id, 'Seen')).toEqual(closed);
  expect(await acknowledge(admin, first.id, 'Again')).toEqual(closed);
  expect(await actions(admin, 'openAlerts: true')).toEqual([]);
  expect((await refusal(acknowledge(admin, (await admin.intervene('pause', agent)).id))).code).toBe('CONFLICT');
});

test('the log is filtered, and counted by day and by rule', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const alert = await createRule(admin, 'ALERT', { when: 'call.arguments.a', severity: 'LOW' });
  const deny = await createRule(admin, 'DENY_CALL', { when: 'call.arguments.b' });
  await agent.check('search', { a: true });
  for (const caller of [other, agent]) await caller.check('search', { b: true });
  await admin.intervene('pause', other);
  const times = (await logged(admin, 'createdAt')).map(({ createdAt }) => createdAt);
  const between = new Date(Date.parse(times[0]) + 1).toISOString();
  for (const [filter, expected] of [
    [`agentId: "${other.id}"`, ['DENY_CALL', 'PAUSE']],
    [`ruleId: "${deny}"`, ['DENY_CALL', 'DENY_CALL']],
    ['action: PAUSE', ['PAUSE']],
    ['severity: LOW', ['ALERT']],
    ['openAlerts: true', ['ALERT']],
    [`since: "${between}"`, ['DENY_CALL', 'DENY_CALL', 'PAUSE']],
    [`until: "${between}"`, ['ALERT']],
  ]) {
    expect(await actions(admin, filter), filter).toEqual(expected);
  }
  for (const [zone, hours] of [
    ['Pacific/Kiritimati', 14],
    ['Pacific/Pago_Pago', -11],
  ]) {
    const days = tally(times.map((time) => new Date(Date.parse(time) + hours * 3_600_000).toISOString().slice(0, 10)));
    expect(
      await admin.run(
        `{ interventionCounts(timeZone: "${zone}") { total byDay { day count } byRule { rule { id } count } } }`,
      ),
    ).toEqual({
      total: 4,
      byDay: Object.entries(days).map(([day, count]) => ({ day, count })),
      byRule: [
        { rule: { id: deny }, count: 2 },
        { rule: { id: alert }, count: 1 },
      ],
    });
  }
  expect(await admin.run(`{ interventionCounts(since: "${between}") { total } }`)).toEqual({ total: 3 });
});
