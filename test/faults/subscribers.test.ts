import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { parallel } from '../kit/index.ts';
import { bareSocket, MIB, measuredNode } from './kit/scene.ts';
import { PATIENCE } from './kit/servers.ts';

/** Each subscribes, reads the first result, and gives the TCP socket, from which nothing more is read. */
const TRANSPORTS = [
  async (client, query) => {
    const socket = await bareSocket(client);
    socket.send(JSON.stringify({ id: '1', type: 'subscribe', payload: { query } }));
    expect(String((await once(socket, 'message'))[0])).toContain('"data":{');
    socket.pause();
    return socket._socket;
  },
  async (client, query) => {
    const headers = { ...client.headers, accept: 'text/event-stream' };
    const sent = request(`${client.url}/graphql`, { method: 'POST', headers, agent: false }).on('error', () => {});
    onTestFinished(() => void sent.destroy());
    const [response] = await once(sent.end(JSON.stringify({ query })), 'response');
    await new Promise((resolve) =>
      response.on('error', () => {}).on('data', (data) => data.includes('"data":{') && resolve(response.pause())),
    );
    return response.socket;
  },
];

test('subscribers that stop reading delay nobody, and what they miss is not kept for them', async () => {
  const { admin, memory } = await measuredNode();
  const agent = await admin.createAgent();
  const text = 'word '.repeat(20_000);
  const query = 'subscription { decisions(after: "0") { sequence arguments } }';
  const reader = admin.subscribe(query, {}, 'sse');
  await agent.check('search', { text });
  await reader.next();
  await parallel(10, (i) => TRANSPORTS[i % 2](admin, query));

  let sequence = 1;
  async function produce(count) {
    for (let i = 0; i < count; i += 10) {
      await parallel(10, () => agent.check('search', { text }));
      for (const decision of await reader.take(10)) expect(decision.sequence).toBe(++sequence);
    }
  }
  // The first 10 MB fill the kernel's buffers. Each of the ten then misses 30 MB.
  await produce(100);
  const before = await memory();
  await produce(300);
  await expect.poll(async () => (await memory()) - before, PATIENCE).toBeLessThan(15 * MIB);

  const control = agent.subscribe('subscription { agentControl { mayRun } }');
  await control.next();
  await admin.pauseAll();
  expect(await control.next()).toEqual({ mayRun: false });
});

test('1,000 abrupt disconnects leave nothing behind', async () => {
  const { admin, memory, metric } = await measuredNode();
  const agent = await admin.createAgent();
  const query = 'subscription { agentControl { mayRun } }';
  // One that stays keeps the organization's feed open, and with it whatever the others left there.
  const staying = agent.subscribe(query);
  await staying.next();
  async function comeAndGo(count) {
    for (let i = 0; i < count; i += 50) {
      await parallel(50, async (n) => (await TRANSPORTS[n % 2](agent, query)).resetAndDestroy());
    }
    await expect.poll(() => metric('connections'), PATIENCE).toBe(1);
  }
  await comeAndGo(500);
  const before = await memory();
  await comeAndGo(1000);
  // Kept subscriptions would take about 10 MiB. Code that is still being compiled takes some too.
  await expect.poll(async () => (await memory()) - before, PATIENCE).toBeLessThan(2 * MIB);
  await admin.pauseAll();
  expect(await staying.next()).toEqual({ mayRun: false });
});
