import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { ApiError, badInput, type ErrorCode } from '../common/errors.ts';
import { identifier, validate } from '../common/validate.ts';
import { waitSeconds } from '../features/gateway/service/call.ts';
import { discardBody, readBody } from '../server/body.ts';
import type { Room } from '../server/room.ts';
import type { CallOptions } from './server.ts';

/** Clients give up on a call after about 60 seconds. */
const DEFAULT_WAIT_SECONDS = 45;

const STATUS: Partial<Record<ErrorCode, number>> = {
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  TOO_LARGE: 413,
  UNAVAILABLE: 503,
};

/** As much of a JSON-RPC message as routing needs. The SDK checks the rest. */
export interface Message {
  id?: unknown;
  method?: unknown;
  params?: { requestId?: unknown } | null;
}

export function refuse(response: ServerResponse, { code, message }: ApiError) {
  if (response.headersSent) return void response.destroy();
  if (code === 'UNAUTHENTICATED') response.setHeader('www-authenticate', 'Bearer');
  response.writeHead(STATUS[code] ?? 400, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message, data: { code } } }));
}

/** Not even the server's own origin is let in unlisted, since a page can claim that by rebinding its name. */
export function admitOrigin({ headers }: IncomingMessage, response: ServerResponse, allowed: readonly string[]) {
  if (headers.origin === undefined) return;
  if (!allowed.includes(headers.origin)) {
    throw new ApiError('FORBIDDEN', 'This Origin is not listed in CHECKREIN_CORS_ORIGINS.');
  }
  response.setHeader('vary', 'origin');
  response.setHeader('access-control-allow-origin', headers.origin);
  response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? '');
  response.setHeader('access-control-expose-headers', 'mcp-session-id');
}

export async function readMessage(request: IncomingMessage, response: ServerResponse, room: Room): Promise<Message> {
  const body = await new Promise<Buffer | undefined>((resolve) => readBody(request, resolve));
  if (!body) throw discardBody(request);
  const leave = room.enter(body);
  if (leave) finished(response, leave);
  try {
    const message = JSON.parse(body.toString());
    if (message && typeof message === 'object' && !Array.isArray(message)) return message;
  } catch {}
  throw badInput('body', 'must be one JSON-RPC message');
}

export function callOptions({ headers }: IncomingMessage): CallOptions {
  const wait = Number(headers['checkrein-wait'] || DEFAULT_WAIT_SECONDS);
  return {
    conversation: validate(identifier.optional(), headers['checkrein-session'], 'Checkrein-Session'),
    waitSeconds: validate(waitSeconds, wait, 'Checkrein-Wait'),
  };
}
