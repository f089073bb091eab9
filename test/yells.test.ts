import { expect } from 'vitest';
import { NODES, parallel, refusal, tally, test } from './kit/index.ts';
import { refused, YELL, yell, yellAbout } from './kit/yells.ts';

const listed = async (reader, filter = '') =>
  (await reader.run(`{ yells(first: 50, ${filter}) { nodes { id } } }`)).nodes.map(({ id }) => id);

const resolve = (admin, { id }, comment) =>
  admin.run(`mutation { resolveYell(id: "${id}", comment: "${comment}") { ${YELL} } }`);

const logged = async (admin) =>
  (await admin.run('{ events(first: 100) { nodes { type after } } }')).nodes.filter(({ type }) =>
    type.startsWith('YELL'),
  );

test('a yell is listed until it is resolved, and again once reopened', async ({ admin, agent }) => {
  const decisionId = await refused(agent);
  const first = await yell(agent, decisionId, 'I was told to use this tool.');
  expect(first).toMatchObject({
    message: 'I was told to use this tool.',
    toolName: 'unheard_of',
    decision: { id: decisionId },
    agent: { id: agent.id },
    resolvedAt: null,
  });
  const other = await admin.createAgent('other');
  const second = await yellAbout(other);
  expect(await listed(admin)).toEqual([second.id, first.id]);
  expect(await listed(admin, `agentId: "${other.id}"`)).toEqual([second.id]);
  expect(await listed(agent)).toEqual([first.id]);

  const resolved = await resolve(admin, first, 'Registered it');
  expect(resolved).toMatchObject({ comment: 'Registered it', resolvedBy: { name: 'admin' } });
  expect(await resolve(admin, first, 'Again')).toEqual(resolved);
  expect(await listed(admin)).toEqual([second.id]);
  expect(await listed(admin, 'status: RESOLVED')).toEqual([first.id]);
  expect(await listed(admin, 'status: ALL')).toEqual([second.id, first.id]);

  expect(await admin.run(`mutation { reopenYell(id: "${first.id}") { ${YELL} } }`)).toEqual(first);
  expect(await listed(admin)).toEqual([second.id, first.id]);
  expect(tally((await logged(admin)).map(({ type }) => type))).toEqual({
    YELL_CREATED: 2,
    YELL_RESOLVED: 1,
    YELL_REOPENED: 1,
  });
});

test("a yell needs a message, and a refusal of the agent's own", async ({ admin, agent }) => {
  const own = await refused(agent);
  const allowed = await agent.check('search');
  expect(allowed.outcome).toBe('ALLOW');
  for (const [decisionId, message, expected] of [
    [allowed.id, 'Why?', { code: 'BAD_USER_INPUT', field: 'decisionId' }],
    [await refused(await admin.createAgent('other')), 'Why?', { code: 'NOT_FOUND' }],
    ['nonsense', 'Why?', { code: 'NOT_FOUND' }],
    ...[' \n', 'a\0b', 'x'.repeat(2001)].map((text) => [own, text, { code: 'BAD_USER_INPUT', field: 'message' }]),
  ]) {
    expect(await refusal(yell(agent, decisionId, message))).toMatchObject(expected);
  }
  expect(await listed(admin)).toEqual([]);
});

test('ten an hour are admitted for each agent across nodes, and a repeat is not one of them', async ({
  admin,
  agent,
}) => {
  const decisionId = await refused(agent);
  const repeats = await parallel(6, (i) => yell(agent.on(NODES[i % 2]), decisionId, `Try ${i}`));
  expect(repeats).toEqual(Array(6).fill(repeats[0]));
  await resolve(admin, repeats[0], 'Seen');
  const attempt = (i) =>
    yellAbout(agent.on(NODES[i % 2])).then(
      () => 'admitted',
      ({ code }) => code,
    );
  expect(tally(await parallel(20, attempt))).toEqual({ admitted: 9, TOO_LARGE: 11 });
  const { createdAt } = await admin.run(`{ node(id: "${repeats[0].id}") { ... on Yell { createdAt } } }`);
  const roomAt = new Date(Date.parse(createdAt) + 3_600_000).toISOString();
  expect((await refusal(yellAbout(agent))).message).toContain(roomAt);
  await yellAbout(await admin.createAgent('other'));
  expect(await listed(admin, 'status: ALL')).toHaveLength(11);
});

test('a setting switches yells off, and keeps those there are', async ({ admin, agent }) => {
  const set = (on) => admin.run(`mutation { updateOrganization(input: { yellsEnabled: ${on} }) { yellsEnabled } }`);
  const { id } = await yellAbout(agent);
  expect(await set(false)).toEqual({ yellsEnabled: false });
  expect((await refusal(yellAbout(agent.on(NODES[1])))).code).toBe('FORBIDDEN');
  expect(await listed(admin)).toEqual([id]);
  await set(true);
  await yellAbout(agent);
  expect(await listed(admin)).toHaveLength(2);
});

test.for([
  ['pause', 'PAUSED'],
  ['kill', 'FORBIDDEN'],
])('after a %s an agent cannot yell', async ([verb, code], { admin, agent }) => {
  const decisionId = await refused(agent);
  await admin.intervene(verb, agent);
  expect((await refusal(yell(agent.on(NODES[1]), decisionId))).code).toBe(code);
  expect(await listed(admin)).toEqual([]);
});

test('secrets are masked, and the message stays out of the log', async ({ admin, agent }) => {
  const { message, decision } = await yellAbout(agent, 'I sent {"password": "hunter2"} as told');
  expect(message).toBe('I sent {"password": "[masked]"} as told');
  expect(await logged(admin)).toEqual([
    { type: 'YELL_CREATED', after: { decisionId: decision.id, toolName: 'unheard_of' } },
  ]);
});
