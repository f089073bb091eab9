import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import WebSocket from 'ws';
import { createOrganization, install, OWNER_KEY } from '../../kit/index.ts';
import { PATIENCE } from './servers.ts';

export const MIB = 2 ** 20;

/** An organization without the default rules, which would pause a busy agent. */
export async function unruled(url: string) {
  const admin = await createOrganization(url);
  for (const { id } of (await admin.run('{ rules { nodes { id } } }')).nodes) {
    await admin.run('mutation($id: ID!) { updateRule(id: $id, input: { enabled: false }) { id } }', { id });
  }
  return admin;
}

/** One node of its own, with a heap of 512 MiB. */
export async function measuredNode() {
  const installation = await install();
  const probe = JSON.stringify(resolve('bench/kit/heap-probe.cjs'));
  const server = await installation.start({ NODE_OPTIONS: `--max-old-space-size=512 --require ${probe}` });

  /** The bytes in use after a collection, on the heap and in buffers. */
  async function memory() {
    const readings = () => server.output.stdout.match(/^\{"rss".*\}$/gm) ?? [];
    // Buffers that one collection finds dead are counted until the next.
    for (let i = 0; i < 2; i++) {
      const { length } = readings();
      server.child.kill('SIGUSR2');
      await expect.poll(() => readings().length, PATIENCE).toBeGreaterThan(length);
    }
    const { heapUsed, arrayBuffers } = JSON.parse(readings().at(-1));
    return heapUsed + arrayBuffers;
  }

  async function metric(name: string) {
    const response = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${OWNER_KEY}` } });
    return Number((await response.text()).match(new RegExp(`^checkrein_${name} (\\d+)`, 'm'))[1]);
  }

  return { installation, server, memory, metric, admin: await unruled(server.url) };
}

/** A graphql-ws connection with nothing between the test and the socket. */
export async function bareSocket(client) {
  const socket = new WebSocket(`${client.url.replace('http', 'ws')}/graphql`, 'graphql-transport-ws');
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  socket.send(JSON.stringify({ type: 'connection_init', payload: client.headers }));
  await once(socket, 'message');
  return socket.on('error', () => {});
}
