import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { Client, NODES, POSTGRES, parallel, tally } from '../kit/index.ts';
import { bareSocket, MIB, measuredNode } from './kit/scene.ts';
import { connect, holding, PATIENCE } from './kit/servers.ts';

const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;

/** The oversized one, and those below 4 MiB that take up to 30 times their size once parsed. */
const VALUES = [`"${'a'.repeat(5 * MIB)}"`, nested(2_000_000), nested(500_000), `[${'{},'.repeat(400_000)}{}]`];

const payloadOf = ({ sessionId }, value) =>
  `{"query":"mutation($input: CheckInput!) { check(input: $input) { outcome } }",
    "variables":{"input":{"sessionId":"${sessionId}","tool":"search","arguments":{"a":${value}}}}}`;

/** The code of the refusal. A client that is still sending two seconds after it is cut off. */
function post({ url, headers }, body, chunked) {
  return new Promise((resolve) => {
    const length = chunked ? {} : { 'content-length': body.length };
    const sent = request(`${url}/graphql`, { method: 'POST', headers: { ...headers, ...length }, agent: false });
    sent.on('error', () => resolve('CUT_OFF'));
    sent.on('response', (response) =>
      response.toArray().then(
        (chunks) => resolve(JSON.parse(Buffer.concat(chunks)).errors?.[0].extensions.code),
        () => resolve('CUT_OFF'),
      ),
    );
    for (let at = 0; at < body.length; at += 2 ** 14) sent.write(body.subarray(at, at + 2 ** 14));
    sent.end();
  });
}

async function overSocket(socket, payload) {
  socket.send(`{"id":"1","type":"subscribe","payload":${payload}}`);
  const [heard] = await Promise.race([once(socket, 'message'), once(socket, 'close')]);
  return (
    { 1009: 'TOO_LARGE', 1013: 'UNAVAILABLE', 1006: 'CUT_OFF' }[heard] ??
    JSON.parse(heard).payload.errors[0].extensions.code
  );
}

test('oversized, deep and chunked requests, many at once, are refused within a heap of 512 MiB', async () => {
  const { admin, server, memory } = await measuredNode();
  const agent = await admin.createAgent();
  const stranger = new Client(server.url, 'not-a-key');
  const before = await memory();

  for (const value of VALUES) {
    const payload = payloadOf(agent, value);
    const body = Buffer.from(payload);
    const sockets = await parallel(12, () => bareSocket(agent));
    const [overHttp, overSockets, ordinary] = await Promise.all([
      parallel(24, (i) => post(i % 4 < 2 ? agent : stranger, body, i % 2 === 0)),
      parallel(12, (i) => overSocket(sockets[i], payload)),
      agent.run('{ viewer { role } }'.padEnd(10_000)),
    ]);
    expect(['TOO_LARGE', 'UNAVAILABLE', 'UNAUTHENTICATED', 'CUT_OFF']).toEqual(
      expect.arrayContaining([...overHttp, ...overSockets]),
    );
    expect(ordinary).toEqual({ role: 'AGENT' });
    for (const socket of sockets) socket.terminate();
  }

  await expect.poll(async () => (await memory()) - before, PATIENCE).toBeLessThan(20 * MIB);
  expect(await post(agent, Buffer.from(payloadOf(agent, nested(500_000))), true)).toBe('TOO_LARGE');
  expect(await agent.tries('search', { text: 'word '.repeat(200_000) })).toBe('ALLOW');
});

test.runIf(POSTGRES)('deep requests without a valid key cannot pile up while the database is slow', async () => {
  const { installation, admin, server } = await measuredNode();
  const stranger = new Client(server.url, 'not-a-key');
  // Each takes about 30 MiB once parsed, and three fit at a time.
  const body = Buffer.from(payloadOf({}, nested(500_000)));
  const heard = [];
  const { answered } = await holding(connect(installation.databaseUrl), 'lock table api_keys', async () => {
    const answered = parallel(30, async (i) => heard.push(await post(stranger, body, i % 2 === 0)));
    await expect.poll(() => heard.length, PATIENCE).toBeGreaterThanOrEqual(27);
    return { answered };
  });
  await answered;
  expect(tally(heard)).toEqual({ UNAVAILABLE: 27, UNAUTHENTICATED: 3 });
  expect(await admin.run('{ viewer { role } }')).toEqual({ role: 'ADMIN' });
});

test('/mcp refuses a dense body before it parses it or looks at the key', async () => {
  const { headers } = new Client(NODES[0], 'not-a-key');
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":${nested(2_000_000)}}`;
  const response = await fetch(`${NODES[0]}/mcp`, { method: 'POST', headers, body });
  expect((await response.json()).error.data.code).toBe('TOO_LARGE');
});
