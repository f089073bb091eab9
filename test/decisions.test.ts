import { expect } from 'vitest';
import { createOrganization, install, NODES, parallel, refusal, summary, test } from './kit/index.ts';

const CHECK_MANY = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { toolName outcome sequence } }';
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

const logged = async (client, filter = 'first: 100', fields = 'id') =>
  (await client.run(`{ decisions(${filter}) { nodes { ${fields} } } }`)).nodes;

test('a decision records its call', async ({ admin, agent }) => {
  const { number } = await admin.setCell(agent, 'send_communication', 'ALLOW');
  const args = { to: 'Ann@example.com, bob@example.com', cc: ['ann@example.com'] };
  await agent.check('send_mail', args, { requestId: 'r' });
  const fields =
    'outcome arguments units recipients requestId workflowKey permissionsVersion apiKey { id } session { id }';
  expect(await logged(admin, undefined, fields)).toEqual([
    {
      outcome: 'ALLOW',
      arguments: args,
      units: 2,
      recipients: ['ann@example.com', 'bob@example.com'],
      requestId: 'r',
      workflowKey: 'send_communication',
      permissionsVersion: number,
      apiKey: { id: agent.keyId },
      session: { id: agent.sessionId },
    },
  ]);
});

test('checkMany decides in order, and an invalid call fails alone', async ({ agent }) => {
  const { sessionId } = agent;
  const inputs = [
    { tool: 'search' },
    { tool: 'search', arguments: [1] },
    { tool: 'refund' },
    { tool: 'search', sessionId: 'none' },
    { tool: 'stray' },
  ].map((input) => ({ sessionId, ...input }));
  const { data, errors } = await agent.send(CHECK_MANY, { inputs });
  expect(data.checkMany).toEqual([
    { toolName: 'search', outcome: 'ALLOW', sequence: 1 },
    null,
    { toolName: 'refund', outcome: 'ASK', sequence: 2 },
    null,
    { toolName: 'stray', outcome: 'DENY', sequence: 3 },
  ]);
  expect(errors.map(({ path, extensions }) => [path[1], extensions.code])).toEqual([
    [1, 'BAD_USER_INPUT'],
    [3, 'NOT_FOUND'],
  ]);
  expect(await refusal(agent.run(CHECK_MANY, { inputs: Array(101).fill(inputs[0]) }))).toMatchObject({
    code: 'TOO_LARGE',
  });
});

test("a result is reported once, for the agent's own allowed call", async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const [allowed, held] = [await agent.check('search'), await agent.check('refund')];
  expect(await refusal(other.report(allowed.id))).toMatchObject({ code: 'NOT_FOUND' });
  expect(await refusal(agent.report(held.id))).toMatchObject({ code: 'CONFLICT' });
  expect(await refusal(agent.report(allowed.id, { costUsd: -1 }))).toMatchObject({ field: 'costUsd' });
  await admin.intervene('kill', agent);
  const result = { status: 'FAILED', tokens: 12, costUsd: 0.000000123 };
  expect(await agent.report(allowed.id, result)).toEqual({ id: allowed.id, result });
  expect(await agent.report(allowed.id, { tokens: 99 })).toEqual({ id: allowed.id, result });
});

test('a requestId is decided once in a session, on any node', async ({ admin, agent }) => {
  const retry = { requestId: 'r' };
  const answers = await parallel(10, (i) =>
    agent.on(NODES[i % 2]).check('search', i % 3 ? { a: 1, b: 2 } : { b: 2, a: 1 }, retry),
  );
  expect(await logged(admin)).toEqual([{ id: answers[0].id }]);
  expect(answers).toEqual(Array(10).fill(answers[0]));
  expect(await refusal(agent.check('search', { a: 2 }, retry))).toMatchObject({ code: 'CONFLICT', field: 'requestId' });
  expect(await agent.tries('refund', {}, { ...retry, sessionId: await agent.startSession() })).toBe('ASK PERMISSION');
});

test('a retry is refused while a stop is in force, and a refusal stays one', async ({ admin, agent }) => {
  const first = await agent.check('search', {}, { requestId: 'before' });
  await admin.pauseAll();
  expect(await agent.tries('search', {}, { requestId: 'before' })).toBe('PAUSED ALL_PAUSED');
  const refused = await agent.check('search', {}, { requestId: 'during' });
  await admin.resumeAll();
  expect(await agent.check('search', {}, { requestId: 'before' })).toEqual(first);
  expect(await agent.check('search', {}, { requestId: 'during' })).toEqual(refused);
  expect(await logged(admin, 'outcome: PAUSED')).toHaveLength(2);
});

test('secrets are masked in the log, yet tell calls apart', async ({ admin, agent }) => {
  const args = { to: TOKEN, body: `Use ${TOKEN} today`, login: { password: 'hunter2' } };
  await agent.check('send_mail', args, { requestId: 'r' });
  await agent.check(TOKEN);
  const log = await logged(admin, undefined, 'toolName arguments recipients secrets reasons { message }');
  const tools = await admin.run('{ tools { nodes { name } } }');
  expect(JSON.stringify([log, tools])).not.toMatch(/a1B2c3D4e5F6|hunter2/i);
  expect(log[1]).toMatchObject({
    arguments: { body: expect.stringMatching(/^Use .+ today$/) },
    secrets: [expect.any(String)],
  });
  const changed = { ...args, login: { password: 'hunter3' } };
  expect(await refusal(agent.check('send_mail', changed, { requestId: 'r' }))).toMatchObject({ code: 'CONFLICT' });
});

test('the log is filtered by agent, session, tool, outcome, trial and time', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await admin.run('mutation { setAgentTrial(agentId: "other", until: "2999-01-01T00:00:00Z") { id } }');
  const sessionId = await agent.startSession();
  await agent.check('search');
  await agent.check('refund', {}, { sessionId });
  await other.check('refund');
  const all = await logged(admin, undefined, 'sequence createdAt');
  const middle = all[1].createdAt;
  const where = (holds) => all.filter(({ createdAt }) => holds(createdAt)).map(({ sequence }) => sequence);
  for (const [filter, sequences] of [
    ['agentId: "worker"', [2, 1]],
    [`sessionId: "${sessionId}"`, [2]],
    ['tool: "refund"', [3, 2]],
    ['outcome: ALLOW', [3, 1]],
    ['waived: true', [3]],
    ['waived: false', [2, 1]],
    ['tool: "refund", outcome: ASK', [2]],
    [`since: "${middle}"`, where((time) => time >= middle)],
    [`until: "${middle}"`, where((time) => time < middle)],
    ['since: "2999-01-01T00:00:00Z"', []],
    ['until: "2999-01-01T00:00:00Z"', [3, 2, 1]],
  ]) {
    expect(
      (await logged(admin, filter, 'sequence')).map(({ sequence }) => sequence),
      filter,
    ).toEqual(sequences);
  }
  expect(await logged(other, undefined, 'sequence')).toEqual([{ sequence: 3 }]);
});

test('a dry run explains each gate and changes nothing', async ({ admin, agent }) => {
  const state = () => admin.send('{ events { nodes { id } } decisions { nodes { id } } tools { totalCount } }');
  const explain = (tool) =>
    admin.run(
      `{ explainCall(input: { agentId: "worker", tool: "${tool}" }) { outcome reasons { code } steps { gate outcome } } }`,
    );
  const before = await state();
  const [unknown, held] = [await explain('stray'), await explain('refund')];
  expect(await state()).toEqual(before);
  expect(Object.fromEntries(unknown.steps.map(({ gate, outcome }) => [gate, outcome]))).toMatchObject({
    PAUSE_ALL: 'ALLOW',
    AGENT: 'ALLOW',
    MASTER: 'ALLOW',
    TOOL: 'DENY',
    GRID: null,
  });
  expect([summary(unknown), summary(held)]).toEqual([await agent.tries('stray'), await agent.tries('refund')]);
});

test('NUL, lone surrogates and __proto__ in arguments get an ordinary logged decision', async ({ admin, agent }) => {
  await admin.setCeilings(['send_communication', 'DENY', 'call.text.contains("forbidden")']);
  for (const [json, outcome] of [
    ['{"a\\u0000":"b\\u0000","to":"x\\u0000@example.com"}', 'ASK'],
    ['{"\\udc00":"\\ud800","to":["\\ud800@example.com"]}', 'ASK'],
    ['{"__proto__":{"body":"forbidden"},"constructor":1}', 'DENY'],
  ]) {
    const { id } = await agent.check('send_mail', JSON.parse(json));
    const [last] = await logged(admin, 'first: 1', 'id outcome arguments');
    expect(last).toMatchObject({ id, outcome });
    expect(Object.entries(last.arguments).sort()).toEqual(Object.entries(JSON.parse(json)).sort());
  }
  expect(await admin.run('{ verifyAuditLog { intact } }')).toEqual({ intact: true });
});

test('an agent cannot read back the arguments of a call that the server runs', async ({ admin, agent }) => {
  const call = `mutation { callTool(input: { tool: "checkrein__recall", arguments: { query: "tides" } }) {
    decision { id arguments } } }`;
  const { decision } = await agent.run(call);
  const read = (client) => client.run('query($id: ID!) { node(id: $id) { ... on Decision { arguments } } }', decision);
  expect([decision.arguments, await read(agent)]).toEqual([null, { arguments: null }]);
  expect(await read(admin)).toEqual({ arguments: { query: 'tides' } });
});

test('a period parts the log at every moment, whatever results lie between its decisions', async ({ admin, agent }) => {
  const filtered = async (filter) => (await logged(admin, `first: 100, ${filter}`, 'sequence')).map((d) => d.sequence);
  expect(await filtered('until: "2999-01-01T00:00:00Z"')).toEqual([]);
  for (const size of [1, 3, 1, 7, 2, 1, 5, 1]) {
    const made = await parallel(size, () => agent.check('search'));
    await Promise.all(made.slice(1).map(({ id }) => agent.report(id)));
    const all = await logged(admin, undefined, 'sequence createdAt');
    for (const ms of new Set(all.flatMap(({ createdAt }) => [Date.parse(createdAt), Date.parse(createdAt) + 1]))) {
      const time = new Date(ms).toISOString();
      const where = (late) => all.filter(({ createdAt }) => createdAt >= time === late).map((d) => d.sequence);
      expect([await filtered(`since: "${time}"`), await filtered(`until: "${time}"`)]).toEqual([
        where(true),
        where(false),
      ]);
    }
  }
});

test('a batch that is written in parts commits whole or not at all', async () => {
  const installation = await install();
  await (await installation.start()).stop();
  await installation.withSql((sql) => sql`alter table decisions add check (tool_name <> 'unwritable')`);
  const admin = await createOrganization((await installation.start()).url);
  const agent = await admin.createAgent();
  const inputs = (odd) =>
    Array.from({ length: 100 }, (_, i) => ({ sessionId: agent.sessionId, tool: i ? 'search' : odd }));
  const { errors } = await agent.send(CHECK_MANY, { inputs: inputs('unwritable') });
  expect(errors.map(({ extensions }) => extensions.code)).toEqual(Array(100).fill('UNAVAILABLE'));
  expect(await logged(admin)).toEqual([]);
  expect((await agent.run(CHECK_MANY, { inputs: inputs('search') })).at(-1).sequence).toBe(100);
});
