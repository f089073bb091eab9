import type { IncomingMessage } from 'node:http';
import { ApiError } from '../common/errors.ts';
import { MAX_REQUEST_BYTES } from '../graphql/limits.ts';

const BOM = Buffer.from('\ufeff');

const withoutBom = (body: Buffer) => (body[0] === BOM[0] && BOM.equals(body.subarray(0, 3)) ? body.subarray(3) : body);

/** Gives undefined as soon as the body is known to be too large, and keeps none of the rest. */
export function readBody(request: IncomingMessage, done: (body: Buffer | undefined) => void) {
  if (Number(request.headers['content-length']) > MAX_REQUEST_BYTES) return done(undefined);
  const chunks: Buffer[] = [];
  let size = 0;
  const onEnd = () => done(withoutBom((chunks.length === 1 && chunks[0]) || Buffer.concat(chunks)));
  const onData = (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_REQUEST_BYTES) return void chunks.push(chunk);
    request.off('data', onData).off('end', onEnd);
    done(undefined);
  };
  request.on('data', onData).on('end', onEnd);
}

/** Lets go of a body that is too large, and gives the error to answer with. */
export function discardBody(request: IncomingMessage) {
  // Closing at once would reset the connection before most clients had read the answer.
  const cutOff = setTimeout(() => request.destroy(), 2000).unref();
  request.once('end', () => clearTimeout(cutOff)).resume();
  return new ApiError('TOO_LARGE', `The request exceeds the limit of ${MAX_REQUEST_BYTES / 2 ** 20} MiB.`);
}
