import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { SetupError } from '../common/errors.ts';
import { rootCause } from '../common/logger.ts';
import { sendText } from './operations.ts';

interface Routes {
  paths: Map<string, RequestListener>;
  upgrade(request: IncomingMessage, stream: Duplex, head: Buffer): void;
}

function pathOf({ url = '' }: IncomingMessage) {
  const query = url.indexOf('?');
  return query < 0 ? url : url.slice(0, query);
}

/** Takes the port before anything slow happens, and answers 503 until it is given its routes. */
export async function listen(host: string, port: number) {
  let routes: Routes | undefined;
  // Longer than the 60 s for which common proxies keep a connection, or they would reuse a closed one.
  const server = createServer({ keepAliveTimeout: 75_000, requestTimeout: 60_000 }, (request, response) => {
    if (!routes) return sendText(response, 503, 'The server is starting or stopping.');
    const route = routes.paths.get(pathOf(request));
    if (route) route(request, response);
    else sendText(response, 404, 'Nothing is here. The API is at /graphql.');
  });
  server.on('upgrade', (request, stream, head) => {
    if (routes && pathOf(request) === '/graphql') routes.upgrade(request, stream, head);
    else stream.destroy();
  });

  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    const { code, message } = rootCause(error);
    throw new SetupError(
      code === 'EADDRINUSE'
        ? `Port ${port} on ${host} is taken. Stop what uses it, or set PORT to another.`
        : `Cannot listen on HOST ${host} and PORT ${port}: ${message}.`,
    );
  }
  const address = server.address() as AddressInfo;
  return {
    server,
    url: `http://${host.includes(':') ? `[${host}]` : host}:${address.port}`,
    route(given: Routes | undefined) {
      routes = given;
    },
  };
}
