import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { answer, passing } from './kit/approvals.ts';
import { NODES, parallel, refusal, tally, test } from './kit/index.ts';
import { contextOf, editMemory, memoriesOf, remember, writePolicy } from './kit/memories.ts';

const REMEMBER = 'checkrein__remember';

const contents = async (agent, filter = {}) => (await memoriesOf(agent, filter)).nodes.map(({ content }) => content);
const confidences = async (agent) =>
  Object.fromEntries((await memoriesOf(agent)).nodes.map(({ content, confidence }) => [content, confidence]));
const lookUp = (client, { id }) => client.run(`{ node(id: "${id}") { id } }`);
const onMemory = (verb) => (writer, memory) =>
  writer.run(`mutation($session: ID) { ${verb}Memory(id: "${memory.id}", sessionId: $session) { id } }`, {
    session: writer.sessionId,
  });
const [forget, confirm] = [onMemory('delete'), onMemory('confirm')];
const decay = async (admin, agent, seconds?) =>
  (
    await admin.run(
      `mutation($seconds: Int) { decayMemories(agentId: "${agent.id}", staleAfterSeconds: $seconds) { count } }`,
      { seconds },
    )
  ).count;
const prune = async (admin, agent) =>
  (await admin.run(`mutation { pruneMemories(agentId: "${agent.id}") { count } }`)).count;
const setHalfLife = (admin, seconds) =>
  admin.run(`mutation { updateOrganization(input: { memoryHalfLifeSeconds: ${seconds} }) { id } }`);
const code = (pending) => refusal(pending).then(({ code }) => code);

test('memories are added, filtered, counted, edited and deleted', async ({ admin, agent }) => {
  const text = '# Prices\r\n\r\n  *net*, in € ';
  const first = await remember(admin, agent, text);
  expect(first).toMatchObject({ content: text, importance: 'NORMAL', confidence: 0.8, source: 'ADMINISTRATOR' });
  await remember(agent, agent, 'Be brief', { category: 'PREFERENCE', importance: 'HIGH' });
  expect(await contents(agent.on(NODES[1]))).toEqual(['Be brief', text]);
  for (const filter of [{ category: 'PREFERENCE' }, { importance: 'HIGH' }, { source: 'AGENT' }]) {
    expect(await memoriesOf(agent, filter)).toMatchObject({ totalCount: 1, nodes: [{ content: 'Be brief' }] });
  }
  await editMemory(admin, first, { content: 'Rates are gross' });
  expect(await contents(agent, { search: 'prices' })).toEqual([]);
  expect(await contents(agent, { search: 'rates' })).toEqual(['Rates are gross']);
  await forget(admin, first);
  expect(await contents(agent)).toEqual(['Be brief']);
});

test('bad input is refused by its field', async ({ admin, agent }) => {
  const faults = [
    { content: ' \n' },
    { content: 'a\0b' },
    { content: 'x'.repeat(10_001) },
    { confidence: 1.01 },
    { confidence: -0.1 },
    { expiresAt: '2020-01-01T00:00:00Z' },
    { sessionId: null },
  ];
  for (const fault of faults) {
    const [field] = Object.keys(fault);
    expect(await refusal(remember(agent, agent, 'Fine', fault))).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  expect(await refusal(decay(admin, agent, -1))).toMatchObject({ field: 'staleAfterSeconds' });
  expect(await contents(agent)).toEqual([]);
});

test("nothing gives an agent another's memory", async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const EVENT = 'subjectId after subject { ... on Memory { content } }';
  const stream = `subscription { events(after: "0", types: [MEMORY_ADDED, MEMORY_UPDATED]) { ${EVENT} } }`;
  const [heard, heardByOther] = [agent.subscribe(stream), other.subscribe(stream)];
  const theirs = await remember(other, other, 'The vault is in Oslo');
  await editMemory(admin, theirs, { importance: 'HIGH' });
  const mine = await remember(admin, agent, 'The vault is shut');

  expect((await heardByOther.next()).subject).toEqual({ content: theirs.content });
  expect(await heard.next()).toMatchObject({ subjectId: mine.id, subject: { content: mine.content } });
  for (const filter of [{}, { search: 'vault' }]) {
    expect(await memoriesOf(agent, filter)).toMatchObject({ totalCount: 1, nodes: [{ id: mine.id }] });
  }
  expect(await memoriesOf(agent, { search: 'oslo' })).toMatchObject({ totalCount: 0, nodes: [] });
  expect(await lookUp(agent, theirs)).toBeNull();
  const everything = await agent.run(`{ events(first: 100) { nodes { ${EVENT} } } }`);
  const seen = JSON.stringify([
    everything,
    await contextOf(agent, { query: 'oslo' }),
    await agent.run('{ decisions { nodes { arguments } } }'),
    await agent.run(`{ node(id: "${other.id}") { ... on Agent { memories { nodes { id } } context { text } } } }`),
  ]);
  expect(seen).toContain(mine.id);
  expect(seen).not.toMatch(new RegExp(`Oslo|${theirs.id}`));
  for (const write of [remember(agent, other, 'Mine'), editMemory(agent, theirs, {}), forget(agent, theirs)].map(
    code,
  )) {
    expect(await write).toBe('NOT_FOUND');
  }
});

test('search finds any script, in any case, with or without accents', async ({ admin, agent }) => {
  const found = {
    客户要求在周五之前退款: ['退款', '客户退款', '周五'],
    請求書はメールで送ってください: ['請求書', 'メール', 'ﾒｰﾙ'],
    '고객에게 환불을 안내한다': ['환불', '고객', '환불'.normalize('NFD')],
    'Договор ПОДПИСАН ещё вчера': ['договор', 'ДОГОВОР', 'подпис', 'еще'],
    'Crème brûlée für Łukasz': ['creme', 'BRULEE', 'brûlée'.normalize('NFD'), 'lukasz'],
    ['Señor Muñoz'.normalize('NFD')]: ['munoz', 'MUÑOZ'],
    '⚠️Overdue': ['overdue'],
  };
  for (const content of Object.keys(found)) await remember(admin, agent, content);
  for (const [content, searches] of Object.entries(found)) {
    for (const search of searches) expect(await contents(agent, { search }), search).toEqual([content]);
  }
  for (const search of ['%', '_', "'; --", '\\', '.*']) expect(await contents(agent, { search }), search).toEqual([]);
});

test('search ranks the phrase, all words, whole words and then weight, across pages', async ({ admin, agent }) => {
  const ranking = [
    ['A late refund', { importance: 'LOW' }],
    ['The refund was late', {}],
    ['Refund it', { importance: 'HIGH', confidence: 0.1 }],
    ['Refund them', { confidence: 0.9 }],
    ['Refund us', { confidence: 0.5 }],
    ['Refunded', { importance: 'CRITICAL' }],
  ];
  for (const [content, more] of [...ranking, ['Chocolate', {}]]) await remember(admin, agent, content, more);
  const filter = { search: 'late refund' };
  const first = await memoriesOf(agent, filter, { first: 4 });
  const second = await memoriesOf(agent, filter, { after: first.pageInfo.endCursor });
  expect([...first.nodes, ...second.nodes].map(({ content }) => content)).toEqual(ranking.map(([content]) => content));
  expect(first.totalCount).toBe(6);
});

test('confidence halves with each half-life until confirmed, unless CRITICAL', async ({ admin, agent }) => {
  await setHalfLife(admin, 1);
  const fading = await remember(admin, agent, 'fading');
  await remember(admin, agent, 'critical', { importance: 'CRITICAL' });
  await sleep(1500);
  const expected = () => 0.8 * 0.5 ** ((Date.now() - Date.parse(fading.confirmedAt)) / 1000);
  const [most, now, least] = [expected(), await confidences(agent), expected()];
  expect(now.fading).toBeLessThan(most + 0.002);
  expect(now.fading).toBeGreaterThan(least - 0.002);
  expect(now.critical).toBe(0.8);
  expect((await contextOf(agent)).text).toMatch(/uncertain.*"fading"/);

  expect((await editMemory(admin, fading, { category: 'SKILL' })).confirmedAt).toBe(fading.confirmedAt);
  await confirm(admin, fading);
  const { confirmedAt } = (await memoriesOf(agent, { category: 'SKILL' })).nodes[0];
  expect(Date.parse(confirmedAt) - Date.parse(fading.confirmedAt)).toBeGreaterThanOrEqual(1500);
  await setHalfLife(admin, 2 ** 31 - 1);
  expect(await confidences(agent)).toEqual({ fading: 0.8, critical: 0.8 });
});

test("decay takes one step off one agent's stale memories", async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await remember(admin, other, 'theirs');
  await remember(admin, agent, 'plain');
  await remember(admin, agent, 'critical', { importance: 'CRITICAL' });
  expect([await decay(admin, agent), await decay(admin, agent, 0), await decay(admin, agent, 0)]).toEqual([0, 1, 1]);
  expect(await confidences(agent)).toEqual({ plain: 0.648, critical: 0.8 });
  expect(await confidences(other)).toEqual({ theirs: 0.8 });
});

test('an expired memory is never returned, and prune removes those of one agent', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await remember(admin, agent, 'offer stays');
  const expiresAt = new Date(Date.now() + 1500).toISOString();
  const [brief] = await Promise.all([
    remember(admin, agent, 'offer ends', { expiresAt, importance: 'CRITICAL' }),
    remember(admin, other, 'offer ends', { expiresAt }),
  ]);
  await passing(expiresAt);
  for (const filter of [{}, { search: 'offer' }]) {
    expect(await memoriesOf(agent, filter)).toMatchObject({ totalCount: 1, nodes: [{ content: 'offer stays' }] });
  }
  expect(await contextOf(agent)).toMatchObject({ memories: [{ content: 'offer stays' }], omittedMemories: 0 });
  expect(await lookUp(admin, brief)).toBeNull();
  expect(await code(editMemory(admin, brief, { expiresAt: null }))).toBe('NOT_FOUND');
  expect([await prune(admin, agent), await prune(admin, agent), await prune(admin, other)]).toEqual([1, 0, 1]);
  expect(await contents(agent)).toEqual(['offer stays']);
});

test('an acknowledged policy is remembered in that wording, and protected', async ({ admin, agent }) => {
  const acknowledge = async () => {
    const { pending } = (await agent.run('{ viewer { agent { onboarding { pending { id } } } } }')).agent.onboarding;
    await agent.run(`mutation { acknowledgePolicy(versionId: "${pending[0].id}") { status } }`);
  };
  const { id } = await writePolicy(admin, 'Doors', 'Lock the door.');
  expect(await contents(agent)).toEqual([]);
  await acknowledge();
  const [memory] = (await memoriesOf(agent)).nodes;
  expect(memory).toMatchObject({ content: 'Lock the door.', source: 'POLICY', confidence: 1 });
  for (const writer of [admin, agent]) {
    expect(await code(editMemory(writer, memory, { content: 'Leave it open.' }))).toBe('FORBIDDEN');
    expect(await code(forget(writer, memory))).toBe('FORBIDDEN');
  }
  expect([await decay(admin, agent, 0), await prune(admin, agent)]).toEqual([0, 0]);

  await admin.run(`mutation { updatePolicy(id: "${id}", input: { content: "Bolt the door." }) { id } }`);
  expect(await contents(agent)).toEqual(['Lock the door.']);
  await acknowledge();
  expect(await contents(agent, { search: 'door' })).toEqual(['Bolt the door.']);
  await admin.run(`mutation { archivePolicy(id: "${id}") { id } }`);
  expect(await contents(agent)).toEqual([]);
});

test("an agent's write is a logged call, marked as its own, with secrets masked", async ({ admin, agent }) => {
  const token = `ghp_${'a1B2c3'.repeat(6)}`;
  expect(await code(remember(agent, agent, token))).toBe('FORBIDDEN');
  const [credentialRule] = (await admin.run('{ rules { nodes { id } } }')).nodes;
  await admin.run('mutation($id: ID!) { updateRule(id: $id, input: { enabled: false }) { id } }', credentialRule);

  const own = await remember(agent, agent, `Deploy with ${token}`);
  expect(own).toMatchObject({ source: 'AGENT', content: expect.stringMatching(/^Deploy with /) });
  const edited = await editMemory(agent, own, { content: `Release with ${token}` });
  expect(await contents(agent, { search: token.slice(4) })).toEqual([]);
  await forget(agent, own);
  const { nodes } = await admin.run(
    `{ decisions(tool: "${REMEMBER}", outcome: ALLOW) { nodes { outcome arguments result { status } } } }`,
  );
  expect(nodes).toMatchObject(
    ['delete', 'update', 'add'].map((action) => ({
      outcome: 'ALLOW',
      arguments: { action },
      result: { status: 'SUCCEEDED' },
    })),
  );
  const events = await admin.run('{ events { nodes { before after } } }');
  expect(JSON.stringify([own, edited, nodes, events])).not.toContain(token);
});

test('an agent makes nothing CRITICAL, and changes only what it wrote', async ({ admin, agent }) => {
  const [own, given] = [await remember(agent, agent, 'own'), await remember(admin, agent, 'given')];
  expect(await code(remember(agent, agent, 'x', { importance: 'CRITICAL' }))).toBe('FORBIDDEN');
  expect(await code(editMemory(agent, own, { importance: 'CRITICAL' }))).toBe('FORBIDDEN');
  await editMemory(admin, own, { importance: 'CRITICAL' });
  for (const memory of [own, given]) {
    expect(await code(editMemory(agent, memory, { content: 'x' }))).toBe('FORBIDDEN');
    expect(await code(forget(agent, memory))).toBe('FORBIDDEN');
  }
  expect(await contents(agent)).toEqual(['given', 'own']);
});

test("a switch or a pause stops an agent's writes, but not its reads or an admin's", async ({ admin, agent }) => {
  const own = await remember(agent, agent, 'own');
  const writes = () =>
    Promise.all([remember(agent, agent, 'x'), editMemory(agent, own, { content: 'x' }), forget(agent, own)].map(code));
  await admin.setToolEnabled(REMEMBER, false, agent);
  expect(await writes()).toEqual(Array(3).fill('FORBIDDEN'));
  await admin.setToolEnabled(REMEMBER, true, agent);
  await admin.intervene('pause', agent);
  expect(await writes()).toEqual(Array(3).fill('PAUSED'));
  await remember(admin, agent, 'given');
  expect(await contents(agent)).toEqual(['given', 'own']);
});

test('a held write goes through once, when it is approved and sent again', async ({ admin, agent }) => {
  await admin.setCell(agent, 'run_assistant', 'ASK');
  const [approvalId] = (await refusal(remember(agent, agent, 'held'))).message.match(/\b[a-z]{3}_\w{26}/);
  expect(await contents(agent)).toEqual([]);
  await answer(admin, 'approve', approvalId);
  expect(await code(remember(agent, agent, 'something else'))).toBe('FORBIDDEN');
  await remember(agent, agent, 'held');
  expect(await code(remember(agent, agent, 'held'))).toBe('FORBIDDEN');
  expect(await contents(agent)).toEqual(['held']);
});

test('a limit of 3 admits 3 writes, and says when to try again', async ({ admin, agent }) => {
  await admin.setCell(agent, 'run_assistant', [3, 3600]);
  const outcomes = await parallel(8, (i) =>
    remember(agent.on(NODES[i % 2]), agent, `note ${i}`).then(
      () => 'written',
      ({ message }) => (/try again at \d{4}-/.test(message) ? 'later' : message),
    ),
  );
  expect(tally(outcomes)).toEqual({ written: 3, later: 5 });
  expect(await contents(agent)).toHaveLength(3);
});
