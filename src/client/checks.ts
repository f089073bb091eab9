import type { Link } from './link.ts';
import type { Reason } from './refusal.ts';
import { CheckreinError } from './request.ts';

const CHECK_MANY = `mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) {
  id outcome reasons { code message } retryAt createdAt approval { id comment expiresAt } } }`;

const MAX_CALLS = 100;
const MAX_ARGUMENT_BYTES = 2 ** 20;
/** A message holds 4 MiB. */
const MAX_BATCH_BYTES = 3 * 2 ** 20;

export interface Decision {
  id: string;
  outcome: 'ALLOW' | 'ASK' | 'DENY' | 'PAUSED' | 'LIMITED';
  reasons: Reason[];
  retryAt: string | null;
  createdAt: string;
  approval: { id: string; comment: string | null; expiresAt: string } | null;
}

interface Waiting {
  input: object;
  resolve(decision: Decision): void;
  reject(error: unknown): void;
}

function isJson(value: unknown) {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object') return ['string', 'boolean', 'undefined'].includes(typeof value);
  return value === null || Array.isArray(value) || Object.prototype.toString.call(value) === '[object Object]';
}

/** The arguments as text, fixed once, so that what runs is what was checked. */
export function freeze(args: unknown) {
  const json = JSON.stringify(args ?? {}, function (this: Record<string, unknown>, name, value) {
    if (isJson(this[name]) && (typeof value === 'object') === (typeof this[name] === 'object')) return value;
    throw new CheckreinError('BAD_USER_INPUT', `A tool's arguments must be plain JSON, and "${name}" is not.`);
  });
  if (Buffer.byteLength(json) <= MAX_ARGUMENT_BYTES) return json;
  throw new CheckreinError('TOO_LARGE', "A tool's arguments may take at most 1 MiB.");
}

/** Gathers the checks of one turn of the event loop into as few messages as the server's limits allow. */
export function batchChecks(link: Link) {
  let batch: Waiting[] = [];
  let bytes = 0;

  async function flush() {
    const calls = batch;
    batch = [];
    bytes = 0;
    if (calls.length === 0) return;
    try {
      const inputs = calls.map(({ input }) => input);
      const socket = await link.socket();
      const { data, errors } = await socket.send<{ checkMany: (Decision | null)[] }>(CHECK_MANY, { inputs });
      for (const [index, { resolve, reject }] of calls.entries()) {
        const decision = data?.checkMany[index];
        const error = errors?.find(({ path }) => path?.[1] === index) ?? errors?.[0];
        if (decision) resolve(decision);
        else reject(CheckreinError.from(error ?? { message: 'The answer holds no decision.' }));
      }
    } catch (error) {
      for (const { reject } of calls) reject(error);
    }
  }

  return (sessionId: string, tool: string, json: string, requestId: string) =>
    new Promise<Decision>((resolve, reject) => {
      const size = Buffer.byteLength(json) + Buffer.byteLength(tool);
      if (batch.length === MAX_CALLS || bytes + size > MAX_BATCH_BYTES) void flush();
      if (batch.length === 0) setImmediate(flush);
      batch.push({ input: { sessionId, tool, arguments: JSON.parse(json), requestId }, resolve, reject });
      bytes += size;
    });
}
