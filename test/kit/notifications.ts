import { EventEmitter, on, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const DELIVERY = 'id type status attempts lastError nextAttemptAt';

export async function createChannel(admin, input) {
  const query =
    'mutation($input: CreateNotificationChannelInput!) { createNotificationChannel(input: $input) { signingSecret channel { id kind destination } } }';
  const { channel, signingSecret } = await admin.run(query, { input: { name: 'ops', ...input } });
  return { ...channel, signingSecret };
}

export const testChannel = (admin, { id }) =>
  admin.run(`mutation($id: ID!) { testNotificationChannel(id: $id) { ${DELIVERY} } }`, { id });

/** Oldest first. */
export async function deliveriesOf(admin, { id }) {
  const query = `query($id: ID) { notificationDeliveries(channelId: $id, first: 100) { nodes { ${DELIVERY} } } }`;
  return (await admin.run(query, { id })).nodes.reverse();
}

export const setCredential = (admin, name, value) =>
  admin.run('mutation($name: String!, $value: String!) { setCredential(name: $name, value: $value) { id name } }', {
    name,
    value,
  });

/** An HTTP server on loopback. `respond` is given the response and the request's number, from 1. */
export async function receiver(respond = (response, _count) => response.end()) {
  const requests = [];
  const arrivals = new EventEmitter();
  const unread = on(arrivals, 'request');
  const server = createServer(async (request, response) => {
    const received = { path: request.url, headers: request.headers, body: await text(request) };
    respond(response, requests.push(received));
    arrivals.emit('request', received);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}`, requests, next: async () => (await unread.next()).value[0] };
}
