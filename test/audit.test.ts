import { expect } from 'vitest';
import { createOrganization, install, parallel, test } from './kit/index.ts';

const VERIFY = '{ verifyAuditLog { intact events { firstBrokenSequence } decisions { firstBrokenSequence } } }';

test('events are filtered by type, actor, subject, agent and time', async ({ admin, agent }) => {
  const operator = await admin.createKey('OPERATOR');
  const pause = await operator.intervene('pause', agent);
  await admin.pauseAll();
  const list = async (filter) =>
    (await admin.run(`{ events(first: 100, ${filter}) { nodes { sequence type createdAt } } }`)).nodes.reverse();
  const types = async (filter) => (await list(filter)).map(({ type }) => type);

  const all = await list('');
  expect(all.map(({ sequence }) => sequence)).toEqual(all.map((_, i) => i + 1));
  expect(await types('types: [INTERVENTION]')).toEqual(['INTERVENTION', 'INTERVENTION']);
  expect(await types('types: [SESSION_STARTED, AGENT_CREATED]')).toEqual(['AGENT_CREATED', 'SESSION_STARTED']);
  for (const filter of [
    `actorId: "${operator.keyId}"`,
    `subjectId: "${pause.id}"`,
    `agentId: "${agent.id}", types: [INTERVENTION]`,
  ]) {
    expect(await list(filter)).toEqual([all.at(-2)]);
  }
  const cut = all.at(-2).createdAt;
  expect(await list(`since: "${cut}"`)).toEqual(all.filter(({ createdAt }) => createdAt >= cut));
  expect(await list(`until: "${cut}"`)).toEqual(all.filter(({ createdAt }) => createdAt < cut));
  expect(await list('since: "2999-01-01T00:00:00Z"')).toEqual([]);
});

test('every answer that was heard has its row after kill -9 under load', async () => {
  const installation = await install();
  const server = await installation.start();
  const admin = await createOrganization(server.url);
  const agent = await admin.createAgent();
  const heard = [];
  await parallel(20, async () => {
    for (;;) {
      const decision = await agent.check('search').catch(() => undefined);
      if (!decision) return;
      if (heard.push(decision.id) === 200) server.stop('SIGKILL');
    }
  });
  expect(heard.length).toBeGreaterThanOrEqual(200);
  await server.exited;

  const stored = await installation.withSql((sql) => sql`select id from decisions`);
  expect(stored.map(({ id }) => id)).toEqual(expect.arrayContaining(heard));
});

const swap = (table, a, b) => [
  `update ${table} set sequence = 0 where $own and sequence = ${a}`,
  `update ${table} set sequence = ${a} where $own and sequence = ${b}`,
  `update ${table} set sequence = ${b} where $own and sequence = 0`,
];

/** The chain, where it breaks, and the statements that break it. Decisions are 1 and 2, and their results 3 and 4. */
const FORGERIES = [
  ['events', 2, `update events set actor_id = 'other' where $own and sequence = 2`],
  ['events', 2, 'delete from events where $own and sequence = 2'],
  ['events', 2, ...swap('events', 2, 3)],
  ['decisions', 2, `update decisions set outcome = 'DENY' where $own and sequence = 2`],
  ['decisions', 1, `update decisions set arguments = '{"a":1}' where $own and sequence = 1`],
  ['decisions', 1, 'update decisions set arguments = null where $own and sequence = 1'],
  ['decisions', 2, 'update decisions set arguments = null, erasure_event = 3 where $own and sequence = 2'],
  ['decisions', 1, 'delete from decisions where $own and sequence = 1'],
  ['decisions', 1, ...swap('decisions', 1, 2)],
  ['decisions', 3, `update results set status = 'FAILED' where $own and sequence = 3`],
  ['decisions', 4, 'delete from results where $own and sequence = 4'],
  ['decisions', 3, ...swap('results', 3, 4)],
];

test('the database refuses to change history, and verifyAuditLog finds what its owner forces', async () => {
  const installation = await install();
  const server = await installation.start();
  const [untouched, ...forged] = await parallel(FORGERIES.length + 1, async () => {
    const admin = await createOrganization(server.url);
    const agent = await admin.createAgent();
    for (const { id } of await parallel(2, (i) => agent.check('search', { i }))) await agent.report(id);
    return { admin, id: (await admin.run('{ viewer { organization { id } } }')).organization.id };
  });
  await server.stop();

  await installation.withSql(async (sql) => {
    for (const table of [
      'events',
      'decisions',
      'results',
      'interventions',
      'versions',
      'grid_changes',
      'mail_sends',
      'mail_send_outcomes',
    ]) {
      for (const statement of [
        `update ${table} set organization_id = ''`,
        `delete from ${table}`,
        `truncate ${table}`,
      ]) {
        await expect(sql.unsafe(statement)).rejects.toThrow(`${table} is append-only`);
      }
    }
    const erasure = 'arguments = null, call_hash = null, erasure_event = 1';
    for (const change of [
      'arguments = null',
      'erasure_event = 1',
      `arguments = '{}', erasure_event = 1`,
      `${erasure}, outcome = 'DENY'`,
      `${erasure}, request_id = 'was null'`,
    ]) {
      await expect(sql.unsafe(`update decisions set ${change}`), change).rejects.toThrow('decisions is append-only');
    }
    for (const table of ['events', 'decisions', 'results'])
      await sql.unsafe(`alter table ${table} disable trigger user`);
    for (const [i, [, , ...statements]] of FORGERIES.entries()) {
      for (const statement of statements)
        await sql.unsafe(statement.replace('$own', 'organization_id = $1'), [forged[i].id]);
    }
  });

  const { url } = await installation.start();
  const whole = { events: { firstBrokenSequence: null }, decisions: { firstBrokenSequence: null } };
  expect(await untouched.admin.on(url).run(VERIFY)).toEqual({ intact: true, ...whole });
  for (const [i, [chain, firstBrokenSequence, statement]] of FORGERIES.entries()) {
    expect(await forged[i].admin.on(url).run(VERIFY), statement).toEqual({
      intact: false,
      ...whole,
      [chain]: { firstBrokenSequence },
    });
  }
});
