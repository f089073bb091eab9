import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { authorize } from '../auth/caller.ts';
import { ApiError } from '../common/errors.ts';
import type { Metrics } from '../common/metrics.ts';
import type { Database } from '../db/database.ts';
import type { Api } from './api.ts';

const READY_MS = 2000;

export function sendText(response: ServerResponse, status: number, text: string) {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' });
  response.end(`${text}\n`);
}

export async function serveReadiness({ sql }: Database, response: ServerResponse) {
  const answered = sql`select 1`.then(
    () => true,
    () => false,
  );
  const ready = await Promise.race([answered, sleep(READY_MS, false, { ref: false })]);
  sendText(response, ready ? 200 : 503, ready ? 'ready' : 'The database does not answer.');
}

export async function serveMetrics(
  api: Api,
  { registry }: Metrics,
  request: IncomingMessage,
  response: ServerResponse,
) {
  try {
    authorize(await api.authenticator.authenticate(request.headers.authorization), 'metrics:read');
    const text = await registry.metrics();
    response.writeHead(200, { 'content-type': registry.contentType }).end(text);
  } catch (error) {
    if (error instanceof ApiError && error.code !== 'UNAVAILABLE') {
      sendText(response, error.code === 'FORBIDDEN' ? 403 : 401, error.message);
    } else {
      sendText(response, 503, 'The key cannot be checked now.');
    }
  }
}
