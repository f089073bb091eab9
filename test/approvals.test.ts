import { expect } from 'vitest';
import { answer, ask, hold, passing } from './kit/approvals.ts';
import { inTime } from './kit/in-time.ts';
import { createOrganization, install, NODES, parallel, refusal, summary, tally, test } from './kit/index.ts';

const read = (client, id, fields) => client.run(`{ node(id: "${id}") { ... on Approval { ${fields} } } }`);
const statusOf = async (client, id) => (await read(client, id, 'status')).status;
const configure = (admin, settings) => admin.run(`mutation { updateOrganization(input: { ${settings} }) { id } }`);
const listed = async (client, filter) =>
  (await client.run(`{ approvals(${filter}) { nodes { id } } }`)).nodes.map(({ id }) => id);
const watch = (client, id) =>
  client.on(NODES[1]).subscribe(`subscription { approval(id: "${id}") { status comment } }`);

async function approved(admin, agent, args = {}) {
  const id = await hold(agent, args);
  await answer(admin.on(NODES[1]), 'approve', id);
  return id;
}

test('a held call waits on one approval, is allowed once, and is then held anew', async ({ admin, agent }) => {
  const first = await ask(agent, { amount: 5 });
  const { id } = first.approval;
  expect(tally(await parallel(10, (i) => hold(agent.on(NODES[i % 2]), { amount: 5 })))).toEqual({ [id]: 10 });
  await answer(admin, 'approve', id, 'Just this once');
  const fields = `status comment toolName arguments tool { name } agent { id } session { id } decision { id }
    reasons { code } answeredBy { name } cursor`;
  expect(await read(agent, id, fields)).toEqual({
    status: 'APPROVED',
    comment: 'Just this once',
    toolName: 'refund',
    arguments: { amount: 5 },
    tool: { name: 'refund' },
    agent: { id: agent.id },
    session: { id: agent.sessionId },
    decision: { id: first.id },
    reasons: [{ code: 'PERMISSION' }],
    answeredBy: { name: 'admin' },
    cursor: null,
  });
  const dry = `{ explainCall(input: { sessionId: "${agent.sessionId}", tool: "refund", arguments: { amount: 5 } }) { outcome } }`;
  expect(await agent.run(dry)).toEqual({ outcome: 'ALLOW' });
  expect(await ask(agent, { amount: 5 })).toMatchObject({ outcome: 'ALLOW', approval: { id, status: 'USED' } });
  expect(await hold(agent, { amount: 5 })).not.toBe(id);
  expect(await admin.run('{ verifyAuditLog { intact } }')).toEqual({ intact: true });
});

test('of 20 simultaneous answers, one wins and the rest get CONFLICT', async ({ admin, agent }) => {
  const id = await hold(agent);
  const outcomes = await parallel(20, (i) =>
    answer(admin.on(NODES[i % 2]), i % 4 < 2 ? 'approve' : 'reject', id).then(
      ({ status }) => status,
      ({ code }) => code,
    ),
  );
  expect(tally(outcomes)).toEqual({ [await statusOf(admin, id)]: 1, CONFLICT: 19 });
});

test('of 20 simultaneous retries of an approved call, one is allowed', async ({ admin, agent }) => {
  await approved(admin, agent);
  const outcomes = await parallel(20, (i) => agent.on(NODES[i % 2]).tries('refund'));
  expect(tally(outcomes)).toEqual({ ALLOW: 1, 'ASK PERMISSION': 19 });
  expect(await listed(admin, 'status: PENDING')).toHaveLength(1);
});

test('it covers no other arguments, secret, tool or session, but reordered keys match', async ({ admin, agent }) => {
  const args = { amount: 5, to: { a: 1, b: 2 }, password: 'one' };
  await approved(admin, agent, args);
  const others = [
    await agent.tries('refund', { ...args, amount: 6 }),
    await agent.tries('refund', { ...args, password: 'two' }),
    await agent.tries('save_note', args),
    await agent.tries('refund', args, { sessionId: await agent.startSession() }),
  ];
  expect(tally(others)).toEqual({ 'ASK PERMISSION': 4 });
  expect(await agent.tries('refund', { password: 'one', to: { b: 2, a: 1 }, amount: 5 })).toBe('ALLOW');
});

test('it survives kill -9, and so does its use', async () => {
  const installation = await install();
  const server = await installation.start();
  const admin = await createOrganization(server.url);
  const agent = await admin.createAgent();
  for (const n of [1, 2]) await answer(admin, 'approve', await hold(agent, { n }));
  expect(await agent.tries('refund', { n: 1 })).toBe('ALLOW');
  await server.stop('SIGKILL');

  const again = agent.on((await installation.start()).url);
  expect(await again.tries('refund', { n: 1 })).toBe('ASK PERMISSION');
  expect(await again.tries('refund', { n: 2 })).toBe('ALLOW');
});

test('it does not beat a later pause, switch-off, DENY or limit, nor do they use it up', async ({ admin, agent }) => {
  await admin.setCeilings(['run_assistant', [1, 3600]]);
  await agent.check('search');
  await admin.setCeilings();
  await approved(admin, agent);
  const tries = () => agent.on(NODES[1]).tries('refund');

  await admin.pauseAll();
  expect(await tries()).toBe('PAUSED ALL_PAUSED');
  await admin.resumeAll();
  await admin.intervene('pause', agent);
  expect(await tries()).toBe('PAUSED AGENT_PAUSED');
  await admin.intervene('resume', agent);
  await admin.setToolEnabled('refund', false);
  expect(await tries()).toBe('DENY TOOL_DISABLED');
  await admin.setToolEnabled('refund', true);
  await admin.setCell(agent, 'apply_scenario', 'DENY');
  expect(await tries()).toBe('DENY PERMISSION');
  await admin.setCell(agent, 'apply_scenario', 'ASK');
  await admin.setCeilings(['run_assistant', [1, 3600]]);
  expect(await tries()).toBe('LIMITED BUDGET');
  await admin.setCeilings();
  expect(await tries()).toBe('ALLOW');
});

test('a reason that the approver did not see needs a new approval', async ({ admin, agent }) => {
  const id = await approved(admin, agent, { amount: 500 });
  await admin.setCeilings(['apply_scenario', 'ASK', 'call.arguments.amount > 100']);
  const held = await ask(agent, { amount: 500 });
  expect(summary(held)).toBe('ASK PERMISSION CEILING');
  expect(held.approval.id).not.toBe(id);
  await answer(admin, 'approve', held.approval.id);
  expect(await agent.tries('refund', { amount: 500 })).toBe('ALLOW');
});

test('a rejection denies with its comment until its deadline, and never becomes an expiry', async () => {
  const { admin, agent, id, expiresAt } = await inTime(async (seconds) => {
    const admin = await createOrganization(NODES[0]);
    const agent = await admin.createAgent();
    await configure(admin, `approvalAnswerSeconds: ${seconds}`);
    const id = await hold(agent);
    const { expiresAt } = await answer(admin, 'reject', id, 'Ask finance');
    const denied = await ask(agent.on(NODES[1]));
    expect(summary(denied)).toBe('DENY APPROVAL_REJECTED');
    expect(denied.reasons[0].message).toContain('Ask finance');
    return { admin, agent, id, expiresAt };
  }, 2);
  await passing(expiresAt);
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
  expect(await listed(admin, 'status: REJECTED')).toEqual([id]);
  expect(await listed(admin, 'status: EXPIRED')).toEqual([]);
});

test('one that is not answered in time expires, and its watcher hears so', async () => {
  const { admin, agent, id, expiresAt, changes } = await inTime(async (seconds) => {
    const admin = await createOrganization(NODES[0]);
    const agent = await admin.createAgent();
    await configure(admin, `approvalAnswerSeconds: ${seconds}`);
    const { id, expiresAt } = (await ask(agent)).approval;
    const changes = watch(agent, id);
    expect((await changes.next()).status).toBe('PENDING');
    return { admin, agent, id, expiresAt, changes };
  });
  await passing(expiresAt);
  expect(await listed(admin, 'status: PENDING')).toEqual([]);
  expect(await listed(admin, 'status: EXPIRED')).toEqual([id]);
  expect(await refusal(answer(admin, 'approve', id))).toMatchObject({
    code: 'CONFLICT',
    message: expect.stringContaining('EXPIRED'),
  });
  expect(await hold(agent)).not.toBe(id);
  expect((await changes.next()).status).toBe('EXPIRED');
});

test('one that is not used in time expires, and a replay shows each status as it was', async ({ admin, agent }) => {
  await configure(admin, 'approvalUseSeconds: 1');
  const id = await hold(agent);
  const { answeredAt, expiresAt } = await answer(admin, 'approve', id);
  expect(Date.parse(expiresAt) - Date.parse(answeredAt)).toBe(1000);
  await passing(expiresAt);
  expect(await statusOf(admin, id)).toBe('EXPIRED');
  const replay = await admin.subscribe('subscription { approvals(after: "0") { status } }').take(3);
  expect(replay.map(({ status }) => status)).toEqual(['PENDING', 'APPROVED', 'EXPIRED']);
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
});

test('the approver sees all of the arguments, with hidden characters escaped', async ({ admin, agent }) => {
  const args = { 'pa\u200bth': ['a\u202eb', '\u{e0041}\u009b\u00a0'], long: 'é'.repeat(100_000) };
  const shown = await read(admin, await hold(agent, args), 'arguments argumentsText');
  expect(shown.arguments).toEqual({ 'pa\\u200bth': ['a\\u202eb', '\\udb40\\udc41\\u009b\\u00a0'], long: args.long });
  expect(shown.argumentsText).toMatch(/^[ -~é\n]+$/);
  expect(JSON.parse(shown.argumentsText)).toEqual(args);
});

test('many are answered at once, and one that cannot be fails alone', async ({ admin, agent }) => {
  const [a, b, c] = await parallel(3, (n) => hold(agent, { n }));
  const many = (verb, ids) =>
    admin.send(`mutation($ids: [ID!]!) { all: ${verb}Calls(ids: $ids, comment: "Seen") { status comment } }`, { ids });
  expect((await many('reject', [b])).data.all).toEqual([{ status: 'REJECTED', comment: 'Seen' }]);
  const { data, errors } = await many('approve', [a, b, 'nothing', c]);
  const yes = { status: 'APPROVED', comment: 'Seen' };
  expect(data.all).toEqual([yes, null, null, yes]);
  expect(errors.map(({ path, extensions }) => `${path[1]} ${extensions.code}`).sort()).toEqual([
    '1 CONFLICT',
    '2 NOT_FOUND',
  ]);
  expect((await many('approve', Array(101).fill(a))).errors[0].extensions.code).toBe('TOO_LARGE');
});

test('pending approvals are capped for each agent', async ({ admin, agent }) => {
  await configure(admin, 'maxOpenApprovals: 3');
  const decisions = await parallel(12, (n) => ask(agent.on(NODES[n % 2]), { n }));
  expect(tally(decisions.map(summary))).toEqual({ 'ASK PERMISSION': 3, 'LIMITED TOO_MANY_APPROVALS': 9 });
  const n = decisions.findIndex(({ approval }) => approval);
  expect(await hold(agent, { n })).toBe(decisions[n].approval.id);
  expect(await (await admin.createAgent('other')).tries('refund')).toBe('ASK PERMISSION');
  await answer(admin, 'reject', decisions[n].approval.id);
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
});

test("ending a session cancels its approvals, and a kill all of the agent's", async ({ admin, agent }) => {
  const ended = await approved(admin, agent);
  const second = Object.assign(agent.on(NODES[1]), { sessionId: await agent.startSession() });
  const ids = [ended, await hold(second), await approved(admin, second, { n: 1 })];
  const statuses = () => Promise.all(ids.map((id) => statusOf(admin, id)));
  await agent.run(`mutation { endSession(id: "${agent.sessionId}") { id } }`);
  expect(await statuses()).toEqual(['CANCELLED', 'PENDING', 'APPROVED']);
  await admin.intervene('kill', agent);
  expect(await statuses()).toEqual(['CANCELLED', 'CANCELLED', 'CANCELLED']);
  expect((await refusal(answer(admin, 'approve', ids[1]))).code).toBe('CONFLICT');
});

test('a watcher gets the approval now, then each change', async ({ admin, agent }) => {
  const id = await hold(agent);
  const changes = watch(agent, id);
  expect(await changes.next()).toEqual({ status: 'PENDING', comment: null });
  await approved(admin, agent, { another: true });
  await answer(admin, 'approve', id, 'Fine');
  await agent.check('refund');
  expect(await changes.take(2)).toEqual([
    { status: 'APPROVED', comment: 'Fine' },
    { status: 'USED', comment: 'Fine' },
  ]);
});

test('the inbox resumes from a cursor, and gives an agent only its own', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const inbox = (client, after) =>
    client.on(NODES[1]).subscribe(`subscription { approvals(after: "${after}") { id status cursor arguments } }`);
  const all = inbox(admin, 0);
  const first = await hold(agent, { n: 1 });
  const opened = await all.next();
  expect(opened).toMatchObject({ id: first, status: 'PENDING', arguments: { n: 1 } });
  const second = await hold(other);
  await answer(admin, 'reject', first);
  expect(await inbox(admin, opened.cursor).take(2)).toMatchObject([{ id: second }, { id: first, status: 'REJECTED' }]);
  expect((await inbox(other, 0).next()).id).toBe(second);
  expect(await listed(admin, 'agentId: "other", tool: "refund"')).toEqual([second]);
});
