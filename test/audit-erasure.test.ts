import { expect } from 'vitest';
import { answer, ask } from './kit/approvals.ts';
import { checkMany, exported, saved, verify } from './kit/audit.ts';
import { createOrganization, install, NODES, parallel, refusal, test } from './kit/index.ts';

const erase = async (as, input) =>
  (await as.run('mutation($input: EraseArgumentsInput!) { eraseArguments(input: $input) { count } }', { input })).count;

const kept = async (admin) =>
  (await admin.run('{ decisions { nodes { arguments } } }')).nodes.flatMap((node) => node.arguments?.n ?? []).reverse();

const intact = async (admin) => (await admin.run('{ verifyAuditLog { intact } }')).intact;

const retain = (as, seconds) =>
  as.run(`mutation { updateOrganization(input: { argumentRetentionSeconds: ${seconds} }) { id } }`);

test('erases what is selected and no more, and the log still verifies', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const sessionId = await agent.startSession();
  const first = await agent.check('search', { n: 1 });
  await agent.check('search', { n: 2 }, { sessionId });
  await other.check('search', { n: 3 });
  await agent.check('search', { n: 4 });
  const before = await exported(admin, 'decisions');

  for (const input of [{}, { reason: 'all' }, { decisionIds: [] }, { sessionId: '' }, { agentId: null }]) {
    expect((await refusal(erase(admin, input))).code).toBe('BAD_USER_INPUT');
  }
  for (const input of [{ decisionIds: [first.id, `${first.id}x`] }, { sessionId: 'ses_x' }, { agentId: 'nobody' }]) {
    expect((await refusal(erase(admin, input))).code).toBe('NOT_FOUND');
  }
  for (const [input, count, left] of [
    [{ before: '2001-01-01T00:00:00Z' }, 0, [1, 2, 3, 4]],
    [{ sessionId, agentId: 'other' }, 0, [1, 2, 3, 4]],
    [{ decisionIds: [first.id], reason: 'asked' }, 1, [2, 3, 4]],
    [{ decisionIds: [first.id] }, 0, [2, 3, 4]],
    [{ sessionId }, 1, [3, 4]],
    [{ agentId: 'other' }, 1, [4]],
  ]) {
    expect([await erase(admin, input), await kept(admin)]).toEqual([count, left]);
  }
  expect(await intact(admin)).toBe(true);

  const { file, header, entries } = await exported(admin, 'decisions');
  const events = await exported(admin, 'events');
  const logged = events.entries.filter(({ type }) => type === 'ARGUMENTS_ERASED');
  expect(logged.map(({ after }) => after)).toMatchObject([
    { reason: 'asked', sequences: [[1, 1]] },
    { sessionId, sequences: [[2, 2]] },
    { agentId: other.id, sequences: [[3, 3]] },
  ]);
  expect(await verify(file, '--head', before.header.headHash, '--events', events.file)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('erased in 3 decisions'),
  });
  const unlogged = entries.with(3, { ...entries[3], arguments: null, erasureEvent: logged[0].sequence });
  expect(await verify(saved([header, ...unlogged]), '--events', events.file)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('entry 4, on line 5: its arguments are gone'),
  });

  await parallel(6, () => checkMany(agent, 100));
  expect(await erase(admin, { before: '2999-01-01T00:00:00Z' })).toBe(601);
  expect(await intact(admin)).toBe(true);
});

test('an erased call cannot be approved blind, and leaves no hash of its secrets', async () => {
  const installation = await install();
  const server = await installation.start();
  const admin = await createOrganization(server.url);
  const agent = await admin.createAgent();
  const held = await ask(agent, { password: 'hunter2' }, 'refund', { requestId: 'one' });
  await erase(admin, { decisionIds: [held.id] });
  expect((await refusal(answer(admin, 'approve', held.approval.id))).message).toContain('CANCELLED');
  const again = await ask(agent, { password: 'hunter2' }, 'refund', { requestId: 'two' });
  expect(again.approval.status).toBe('PENDING');
  await server.stop();

  await installation.withSql(async (sql) => {
    const rows = await sql`
      select call_hash, call_key, arguments from decisions join approvals on decision_id = decisions.id order by sequence`;
    const some = expect.stringMatching(/./);
    expect([...rows]).toEqual([
      { call_hash: null, call_key: '', arguments: null },
      { call_hash: some, call_key: some, arguments: some },
    ]);
    await expect(sql`update decisions set erasure_event = 1 where sequence = 1`).rejects.toThrow('append-only');
  });
});

test('retention erases each old decision once, and only where it is set', async ({ admin, agent }) => {
  const [patient, unset] = await parallel(2, () => createOrganization(NODES[0]));
  for (const other of [patient, unset]) await (await other.createAgent()).check('search', { n: 1 });
  await retain(patient, 3600);
  await parallel(6, () => checkMany(agent, 100));
  const settler = await admin.createKey('CUSTOM', { scopes: ['settings:update'] });
  expect((await refusal(retain(settler, 1))).message).toContain('arguments:erase');

  const erasures = admin.subscribe(
    'subscription { events(after: "0", types: [ARGUMENTS_ERASED]) { after actor { kind } } }',
  );
  await retain(admin, 1);
  for (let through = 0; through < 600; ) {
    const { after, actor } = await erasures.next();
    expect(after.count).toBeLessThanOrEqual(500);
    expect([actor.kind, after.sequences]).toEqual(['SYSTEM', [[through + 1, through + after.count]]]);
    through += after.count;
  }
  expect([await intact(admin), await kept(patient), await kept(unset)]).toEqual([true, [1], [1]]);
});
