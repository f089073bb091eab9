import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, type Server, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { callingAgent } from '../auth/caller.ts';
import type { Database } from '../db/database.ts';
import { isWatched, watchOf } from '../features/gateway/service/watch.ts';
import type { Api } from '../server/api.ts';
import type { Context, Services } from '../service/context.ts';
import { admitOrigin, callOptions, type Message, readMessage, refuse } from './admission.ts';
import { Cancellations, ticketOf } from './cancellations.ts';
import { createServer, presentable } from './server.ts';

const NEVER = new AbortController().signal;

/** The body has been read already, so the SDK's adapter is given an empty one. */
const answer = (request: IncomingMessage, response: ServerResponse, fetch: (web: Request) => Promise<Response>) =>
  toNodeHandler({ fetch })(request as Parameters<ReturnType<typeof toNodeHandler>>[0], response, {});

/** For as long as the response is open. It is closed when the key lapses or this node loses the log. */
async function followTools(ctx: Context, response: ServerResponse, changed: () => void) {
  const watch = watchOf(ctx);
  const end = () => response.destroy();
  await watch.ready;
  if (response.destroyed) return;
  watch.on('tools', changed).on('end', end);
  response.once('close', () => watch.off('tools', changed).off('end', end));
}

/** Before 2026-07-28, changes arrive on a GET, which the SDK's stateless handler does not serve. */
async function serveChanges(ctx: Context, server: Server, request: IncomingMessage, response: ServerResponse) {
  const transport = new WebStandardStreamableHTTPServerTransport();
  const changed = () => void server.sendToolListChanged().catch(() => {});
  response.once('close', () => void server.close());
  await server.connect(transport);
  await followTools(ctx, response, changed);
  await answer(request, response, async (web) => {
    const stream = await transport.handleRequest(web);
    // Nothing tells what the client has missed since it listed the tools, or since its last stream broke.
    changed();
    return stream;
  });
}

/** Serves /mcp. Every request stands alone, so any node can take it. */
export function createMcpEndpoint(api: Api, services: Services, database: Database, origins: readonly string[]) {
  const { authenticator, logger } = api;
  const cancellations = new Cancellations(database, logger);

  async function contextOf({ headers }: IncomingMessage, { method }: Message): Promise<Context> {
    // The gate checks a call's key again.
    const known = method === 'tools/call' && authenticator.recall(headers.authorization);
    const caller =
      known && isWatched(services, known) ? known : await authenticator.authenticate(headers.authorization);
    callingAgent(caller);
    return { ...services, caller, signal: NEVER };
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    admitOrigin(request, response, origins);
    if (request.method === 'OPTIONS') return void response.writeHead(204).end();
    const parsedBody = request.method === 'POST' ? await readMessage(request, response, api.room) : undefined;
    const { id, method, params } = parsedBody ?? {};
    const ctx = await contextOf(request, { method });
    const server = createServer(ctx, callOptions(request), logger);
    if (request.method === 'GET') return serveChanges(ctx, server, request, response);

    // This id is stored nowhere. It only tells one client's request ids from another's.
    if (method === 'initialize') response.setHeader('mcp-session-id', randomUUID());
    const clientId = request.headers['mcp-session-id'];
    if (typeof clientId === 'string') {
      const ticket = (requestId: unknown) => ticketOf(ctx.caller.keyId, clientId, requestId);
      if (method === 'notifications/cancelled') await cancellations.cancel(ticket(params?.requestId));
      if (method === 'tools/call') {
        const forget = cancellations.expect(ticket(id), () => void server.close());
        response.once('close', forget);
      }
    }

    // One for each request, since a handler tells all its listeners of every change.
    const handler = createMcpHandler(() => server);
    if (method === 'subscriptions/listen') await followTools(ctx, response, () => handler.notify.toolsChanged());
    await answer(request, response, (web) => handler.fetch(web, { parsedBody }));
  }

  return (request: IncomingMessage, response: ServerResponse) =>
    void serve(request, response).catch((error) => refuse(response, presentable(error, logger)));
}
