import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { errors } from 'undici';
import { ApiError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import { MAX_REPLY_BYTES } from '../../common/outbound.ts';

/** A failure in Checkrein's own words, which are safe to show. */
export class Fault extends Error {}

/** The upstream certainly did not act on the request. */
export class NotDelivered extends Fault {}

const SDK_FAILURES = new Map<unknown, string>([
  [SdkErrorCode.RequestTimeout, 'It did not answer in time.'],
  [SdkErrorCode.ConnectionClosed, 'The connection closed.'],
  [SdkErrorCode.UnsupportedResultType, 'It asked for input, which the gateway does not pass on.'],
]);

/** Never repeats what the upstream said, since that may quote the credentials. */
export function describe(error: unknown) {
  if (error instanceof SdkHttpError) return `It answered with HTTP ${error.status}.`;
  if (error instanceof ProtocolError) return `It answered with the JSON-RPC error ${error.code}.`;
  const cause = rootCause(error);
  if (cause instanceof Fault || cause instanceof ApiError) return cause.message;
  if (cause instanceof errors.ResponseExceededMaxSizeError)
    return `Its reply is over ${MAX_REPLY_BYTES / 2 ** 20} MiB.`;
  if (cause instanceof SdkError || !cause.code) return SDK_FAILURES.get(cause.code) ?? 'Its answer was not valid MCP.';
  return `The connection failed (${cause.code}).`;
}

const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const TURNED_AWAY = [400, 401, 403, 404, 405, 406, 413, 415, 429];

export function hadNoEffect(error: unknown) {
  if (error instanceof SdkHttpError) return TURNED_AWAY.includes(error.status);
  const cause = rootCause(error);
  return cause instanceof NotDelivered || cause instanceof ApiError || NO_CONNECTION.test(cause.code ?? '');
}

/** The protocol says 404, and many servers say 400. */
export const sessionUnknown = (error: unknown) => error instanceof SdkHttpError && [400, 404].includes(error.status);
