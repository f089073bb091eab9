import { once } from 'node:events';
import { afterEach, expect, onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { Client, NODES, OWNER_KEY, test } from './kit/index.ts';

const MIB = 2 ** 20;
const BAD = 'BAD_USER_INPUT';
const owner = new Client(NODES[0], OWNER_KEY);

afterEach(async () => expect(await owner.run('{ viewer { role } }')).toEqual({ role: 'ADMIN' }));

function expectRefusal(result, code, cause, label?) {
  expect(result.errors?.[0], label).toMatchObject({ extensions: { code }, message: expect.stringMatching(cause) });
  expect(JSON.stringify(result), label).not.toMatch(
    /select .* from|Failed query|node_modules|\.js:\d|originalError|"stack/i,
  );
}

const request = (init, client = owner, search = '') =>
  fetch(`${client.url}/graphql${search}`, { method: 'POST', ...init, headers: { ...client.headers, ...init.headers } });

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join(' ');
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;

test.for([
  ['malformed JSON', { body: '{"query":' }, 400, /JSON/],
  ['an empty body', { body: '' }, 400, /JSON/],
  ['null', { body: 'null' }, 400, /object/],
  ['a batch', { body: '[{"query":"{ __typename }"}]' }, 400, /Batching/],
  ['no query', { body: '{}', headers: { accept: 'application/graphql-response+json' } }, 400, /query/],
  ['a query that is no string', { body: '{"query":1}' }, 400, /query/],
  ['variables that are no object', { body: '{"query":"{ __typename }","variables":[]}' }, 400, /variables/],
  ['a name that is no string', { body: '{"query":"{ __typename }","operationName":{}}' }, 400, /operationName/],
  ['an unknown parameter', { body: '{"query":"{ __typename }","varaibles":{}}' }, 400, /varaibles/],
  ['another method', { method: 'PUT', body: '{}' }, 405, /POST/],
  ['another content type', { body: '{}', headers: { 'content-type': 'text/plain' } }, 415, /application\/json/],
  ['malformed variables in a URL', { method: 'GET', search: '?query={__typename}&variables={' }, 400, /JSON/],
  [
    'a subscription that accepts no stream',
    { body: '{"query":"subscription { pauseAll { id } }"}', headers: { accept: 'application/json' } },
    406,
    /text\/event-stream/,
  ],
])('a request with %s', async ([, init, status, cause]) => {
  const response = await request(init, owner, init.search);
  expect(response.status).toBe(status);
  expectRefusal(await response.json(), BAD, cause);
});

test.for([
  ['depth', `{ permissions { ${'previous { '.repeat(20)} id ${'}'.repeat(20)} } }`, 'TOO_LARGE', /20 levels/],
  ['aliases', `{ ${times(101, (i) => `a${i}: __typename`)} }`, 'TOO_LARGE', /100 aliases/],
  [
    'cost',
    `{ ${'agents(first: 100) { nodes { sessions(first: 100) { nodes { agent { sessions(first: 100) { nodes { id'} ${'}'.repeat(7)} }`,
    'TOO_LARGE',
    /smaller pages/,
  ],
  ['tokens', `{ events(types: [${'INTERVENTION '.repeat(20_000)}]) { nodes { id } } }`, 'TOO_LARGE', /tokens/],
  ['nesting', `{ node(id: ${nested(9000)}) { id } }`, 'TOO_LARGE', /nest/],
  [
    'fragments that double',
    `{ ...f0 } ${times(40, (i) => `fragment f${i} on Query { ...f${i + 1} ...f${i + 1} }`)}`,
    'TOO_LARGE',
    /1000 fields/,
  ],
  ['a fragment cycle', '{ ...a } fragment a on Query { ...b } fragment b on Query { ...a }', BAD, /"a" within itself/],
  [
    'a cycle through a field',
    '{ permissions { ...a } } fragment a on PermissionsVersion { previous { ...a } }',
    BAD,
    /"a" within itself/,
  ],
  ['nothing', '', BAD, /Syntax/],
])('a document with %s', async ([, query, code, cause]) => expectRefusal(await owner.send(query), code, cause));

test('wrong variables are named', async ({ agent }) => {
  const query = 'mutation($input: CheckInput!) { check(input: $input) { id } }';
  const { sessionId } = agent;
  for (const [input, cause, field] of [
    [undefined, /\$input/, 'input'],
    [{ sessionId, tool: 5 }, /String/, 'tool'],
    [{ sessionId }, /tool/],
    [{ sessionId, tool: 'search', extra: 1 }, /extra/],
  ]) {
    const result = await agent.send(query, { input });
    expectRefusal(result, BAD, cause);
    if (field) expect(result.errors[0].extensions.field).toBe(field);
  }
  const types = Array(20_001).fill('WRONG');
  const many = await agent.send('query($types: [EventType!]) { events(types: $types) { nodes { id } } }', { types });
  expectRefusal(many, 'TOO_LARGE', /values in variables/);
});

test('deeply nested variables are refused wherever they are put', async ({ agent }) => {
  const deep = nested(100_000);
  for (const [query, code, cause] of [
    [
      `mutation($v: JSON) { check(input: { sessionId: "${agent.sessionId}", tool: "search", arguments: { a: $v } }) { id } }`,
      'TOO_LARGE',
      /64/,
    ],
    [`{ explainCall(input: { tool: "search", arguments: { a: ${nested(1500)} } }) { outcome } }`, 'TOO_LARGE', /64/],
    ['query($v: ID!) { node(id: $v) { id } }', BAD, /\$v/],
    ['query($v: DateTime) { events(since: $v) { nodes { id } } }', BAD, /\$v/],
    ['query($v: [EventType!]) { events(types: $v) { nodes { id } } }', BAD, /\$v/],
    ['subscription($v: ID) { agentControl(agentId: $v) { id } }', BAD, /\$v/],
  ]) {
    const response = await request({ body: `{"query":${JSON.stringify(query)},"variables":{"v":${deep}}}` }, agent);
    expectRefusal(await response.json(), code, cause, query.slice(0, 80));
  }
});

test.for(['0000-01-01T00:00:00Z', '9999-12-31T23:59:59-10:00'])('%s is refused as a time', async (time) => {
  expectRefusal(await owner.send(`{ events(since: "${time}") { nodes { id } } }`), BAD, /years 1 to 9999/);
});

test('NUL in an id or a filter finds nothing or is refused by name', async ({ admin }) => {
  const nul = (prefix = '') => `"${prefix}\\u0000"`;
  const lists = [
    'agents(search',
    'agents(after',
    'tools(search',
    'tools(workflow',
    'decisions(tool',
    'decisions(sessionId',
    'decisions(agentId',
    'events(actorId',
    'events(subjectId',
    'apiKeys(agentId',
  ];
  for (const query of [
    ...['agt_', 'key_', 'ses_', 'dec_', 'evt_', 'org_', 'tol_'].map((prefix) => `{ node(id: ${nul(prefix)}) { id } }`),
    ...lists.map((list) => `{ ${list}: ${nul('c:')}) { nodes { id } } }`),
    ...['revokeApiKey(id', 'endSession(id', 'pauseAgent(agentId', 'pauseAll(reason'].map(
      (field) => `mutation { ${field}: ${nul()}) { id } }`,
    ),
  ]) {
    const result = await admin.send(query);
    if (!result.errors) expect(Object.values(result.data)[0]?.nodes ?? [], query).toEqual([]);
    else if (result.errors[0].extensions.code !== 'NOT_FOUND') expectRefusal(result, BAD, /NUL/, query);
  }
});

test.for(['whole', 'chunked'])('a %s body is read up to 4 MiB', async (how) => {
  const send = (size) => {
    const text = '{"query":"{ __typename }"}'.padEnd(size);
    return request({ body: how === 'whole' ? text : new Blob([text]).stream(), duplex: 'half' });
  };
  expect(await (await send(4 * MIB)).json()).toEqual({ data: { __typename: 'Query' } });
  const response = await send(4 * MIB + 1);
  expect(response.status).toBe(413);
  expectRefusal(await response.json(), 'TOO_LARGE', /4 MiB/);
});

const subscribe = (payload) => JSON.stringify({ id: '1', type: 'subscribe', payload });
const STREAM = subscribe({ query: 'subscription { pauseAll { id } }' });

test.for([
  ['malformed JSON', ['{'], 4400],
  ['an unknown type', ['{"type":"shout"}'], 4400],
  ['no query', [subscribe({})], 4400],
  ['an id in use', [STREAM, STREAM], 4409],
  ['more than 4 MiB', [' '.repeat(4 * MIB + 1)], 1009],
])('a socket message with %s closes that socket', async ([, messages, code]) => {
  const socket = new WebSocket(`${owner.url.replace('http', 'ws')}/graphql`, 'graphql-transport-ws');
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  socket.send(JSON.stringify({ type: 'connection_init', payload: owner.headers }));
  await once(socket, 'message');
  for (const message of messages) socket.send(message);
  expect((await once(socket, 'close'))[0]).toBe(code);
});

test('a byte order mark and undeclared variables are ignored', async () => {
  const marked = await request({ body: '\ufeff{"query":"{ __typename }"}\r\n' });
  expect(await marked.json()).toEqual({ data: { __typename: 'Query' } });

  const body = `{"query":"subscription { pauseAll { __typename } }","variables":{"v":${nested(100_000)}}}`;
  let text = '';
  for await (const chunk of (await request({ body, headers: { accept: 'text/event-stream' } })).body) {
    text += Buffer.from(chunk);
    if (text.includes('data: {')) break;
  }
  expect(text).toContain('PauseAllState');
});
