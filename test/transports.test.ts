import { serverAudits } from 'graphql-http';
import { describe, expect } from 'vitest';
import { Client, NODES, test } from './kit/index.ts';

describe('GraphQL over HTTP', () => {
  test.for(serverAudits({ url: `${NODES[0]}/graphql` }))('$id $name', async (audit) => {
    const { status, reason } = await audit.fn();
    expect(status, reason).toBe('ok');
  });
});

async function post(client, params, accept) {
  const headers = { ...client.headers, accept };
  const response = await fetch(`${client.url}/graphql`, { method: 'POST', headers, body: JSON.stringify(params) });
  return { status: response.status, type: response.headers.get('content-type'), result: await response.json() };
}

const overSocket = (client, params) =>
  client
    .socket()
    .iterate(params)
    .next()
    .then(
      ({ value }) => value,
      (errors) => ({ errors }),
    );

const CHECK = 'mutation($input: CheckInput!) { check(input: $input) { outcome arguments } }';
const TWO = 'query A { viewer { role } } query B { pauseAll { paused } }';
const AGENTS = 'query($first: Int = 1) { agents(first: $first) { nodes { handle } } }';

/** Each has its data or its error's code. */
const operations = ({ sessionId }) => [
  [{ query: '{ viewer { role } }' }, { viewer: { role: 'AGENT' } }],
  [{ query: '{ __typename }' }, { __typename: 'Query' }],
  [{ query: TWO, operationName: 'A' }, { viewer: { role: 'AGENT' } }],
  [{ query: TWO, operationName: 'B' }, { pauseAll: { paused: false } }],
  [{ query: AGENTS }, { agents: { nodes: [{ handle: 'worker' }] } }],
  [
    { query: CHECK, variables: { input: { sessionId, tool: 'search', arguments: { q: 'é🌊' } } } },
    { check: { outcome: 'ALLOW', arguments: { q: 'é🌊' } } },
  ],
  [{ query: '{ decisions(until: "2000-01-01T00:00:00Z") { nodes { id } } }' }, { decisions: { nodes: [] } }],
  [
    { query: 'query($t: EventType = AGENT_CREATED) { events(types: [$t]) { nodes { type } } }' },
    { events: { nodes: [{ type: 'AGENT_CREATED' }] } },
  ],
  [
    { query: 'query($t: [EventType!]) { events(types: $t) { nodes { type } } }', variables: { t: 'AGENT_CREATED' } },
    { events: { nodes: [{ type: 'AGENT_CREATED' }] } },
  ],
  [
    { query: 'query($a: JSON) { explainCall(input: { tool: "search", arguments: $a }) { outcome } }' },
    { explainCall: { outcome: 'ALLOW' } },
  ],
  [{ query: 'query($id: ID = "worker") { agent(id: $id) { id } }', variables: { id: null } }, 'BAD_USER_INPUT'],
  [
    { query: 'query($t: String = "search") { explainCall(input: { tool: $t }) { outcome } }', variables: { t: null } },
    'BAD_USER_INPUT',
  ],
  [{ query: TWO }, 'BAD_USER_INPUT'],
  [{ query: `1 A ${TWO}` }, 'BAD_USER_INPUT'],
  [{ query: '{ viewer {' }, 'BAD_USER_INPUT'],
  [{ query: '{ nothing }' }, 'BAD_USER_INPUT'],
  [{ query: AGENTS, variables: { first: 'one' } }, 'BAD_USER_INPUT'],
  [{ query: AGENTS, variables: { first: 101 } }, 'BAD_USER_INPUT'],
  [{ query: 'query($a: Boolean!) { viewer { role @skip(if: $a) } }', variables: { a: 1 } }, 'BAD_USER_INPUT'],
  [
    { query: '{ viewer { role } __proto__: pauseAll { paused } }' },
    JSON.parse('{"viewer":{"role":"AGENT"},"__proto__":{"paused":false}}'),
  ],
  [{ query: CHECK }, 'BAD_USER_INPUT'],
  [{ query: CHECK, variables: { input: { sessionId: 'ses_0', tool: 'search' } } }, 'NOT_FOUND'],
  [{ query: 'mutation { pauseAll { paused } }' }, 'FORBIDDEN'],
  [{ query: `{ ${'__typename '.repeat(1001)} }` }, 'TOO_LARGE'],
];

test.for(['application/json', 'application/graphql-response+json'])(
  'Yoga, the short path and graphql-ws agree, accepting %s',
  async (accept, { agent }) => {
    for (const [params, expected] of operations(agent)) {
      const label = params.query.slice(0, 80);
      // Extensions send a request through Yoga. Without them, its second use takes the short path.
      const yoga = await post(agent, { ...params, extensions: {} }, accept);
      expect.soft(yoga.result.errors?.[0].extensions.code ?? yoga.result.data, label).toEqual(expected);
      expect(await post(agent, params, accept), label).toEqual(yoga);
      expect(await overSocket(agent, params), label).toEqual(yoga.result);
    }
  },
);

test('no transport serves a known operation without a key', async ({ admin }) => {
  const query = '{ viewer { role } }';
  await admin.run(query);
  for (const client of [new Client(admin.url), new Client(admin.url, 'unknown')]) {
    for (const params of [{ query }, { query, extensions: {} }, { query: '{ __typename ... { viewer { role } } }' }]) {
      const { status, result } = await post(client, params, 'application/json');
      expect([status, result.errors[0].extensions]).toEqual([401, { code: 'UNAUTHENTICATED' }]);
    }
    expect((await overSocket(client, { query })).errors.code).toBe(4403);
  }
});

test('a mutation that partly fails runs once on the short path', async ({ admin, agent }) => {
  const query = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { outcome } }';
  const inputs = [agent.sessionId, 'ses_0'].map((sessionId) => ({ sessionId, tool: 'search' }));
  const first = await agent.send(query, { inputs });
  expect(first.data).toEqual({ checkMany: [{ outcome: 'ALLOW' }, null] });
  expect(await agent.send(query, { inputs })).toEqual(first);
  expect((await admin.run('{ decisions { nodes { id } } }')).nodes).toHaveLength(2);
});

test('GET reads, and never mutates', async ({ admin }) => {
  const query = 'query Read { pauseAll { paused } } mutation Stop { pauseAll { paused } }';
  const get = (operationName, accept) =>
    fetch(`${admin.url}/graphql?${new URLSearchParams({ query, operationName })}`, {
      headers: { ...admin.headers, accept },
    });
  await post(admin, { query, operationName: 'Stop' }, '*/*');
  await admin.resumeAll();
  for (const accept of ['application/json', 'text/event-stream']) {
    expect(await (await get('Stop', accept)).text()).toContain('needs a POST');
  }
  expect((await get('Stop', 'application/json')).status).toBe(405);
  expect(await (await get('Read', 'application/json')).json()).toEqual({ data: { pauseAll: { paused: false } } });
});

test('arguments written in the document are decided as written, with their variables', async ({ admin, agent }) => {
  await admin.setCeilings(['run_assistant', 'DENY', 'has(call.arguments.amount) && call.arguments.amount > 100']);
  const query = `mutation($id: ID!, $amount: JSON) {
    check(input: { sessionId: $id, tool: "search", arguments: { amount: $amount, list: [$amount], __proto__: { a: 1 } } }) {
      outcome arguments
    }
  }`;
  for (const [amount, outcome] of [
    [5, 'ALLOW'],
    [500, 'DENY'],
  ]) {
    const decision = await agent.run(query, { id: agent.sessionId, amount });
    expect(decision.outcome).toBe(outcome);
    expect(JSON.stringify(decision.arguments)).toBe(`{"__proto__":{"a":1},"amount":${amount},"list":[${amount}]}`);
  }
});
