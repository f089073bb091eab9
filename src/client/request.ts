import type { IncomingMessage } from 'node:http';
import { readText } from './read.ts';

export const DEFAULT_URL = 'http://127.0.0.1:4000';

export interface Connection {
  /** The server's address, with or without /graphql. */
  url: string;
  key: string;
}

export interface GraphQLFailure {
  message: string;
  path?: (string | number)[];
  extensions?: { code?: string; field?: string };
}

/** An operation that the server refused, with the API's code. UNAVAILABLE also stands for no answer. */
export class CheckreinError extends Error {
  override name = 'CheckreinError';

  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  static from({ message, extensions }: GraphQLFailure) {
    return new CheckreinError(extensions?.code ?? 'UNAVAILABLE', message);
  }
}

export function endpointOf(address: string) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new CheckreinError('BAD_USER_INPUT', `The server's address must be a URL such as ${DEFAULT_URL}.`);
  }
  url.pathname = url.pathname.replace(/(\/graphql)?\/*$/, '/graphql');
  return url;
}

/** The whole result of one operation. It uses node:http, which loads several times faster than fetch. */
export async function send<Data>(
  { url, key }: Connection,
  query: string,
  variables: object = {},
  signal = AbortSignal.timeout(30_000),
): Promise<{ data?: Data | null; errors?: GraphQLFailure[] }> {
  const endpoint = endpointOf(url);
  const body = JSON.stringify({ query, variables });
  const http = endpoint.protocol === 'https:' ? process.getBuiltinModule('https') : process.getBuiltinModule('http');
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${key}` };
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      http.request(endpoint, { method: 'POST', headers, signal }, resolve).on('error', reject).end(body);
    });
    const text = await readText(response);
    if (!response.headers['content-type']?.includes('json')) throw new Error(`HTTP status ${response.statusCode}`);
    return JSON.parse(text);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const why = signal.aborted ? 'no answer in time' : (code ?? message);
    throw new CheckreinError('UNAVAILABLE', `Cannot reach Checkrein at ${endpoint.origin} (${why}).`, { cause });
  }
}

/** The data of one operation. Throws its first error. */
export async function request<Data>(...args: Parameters<typeof send>): Promise<Data> {
  const { data, errors } = await send<Data>(...args);
  if (errors?.[0] || !data) throw CheckreinError.from(errors?.[0] ?? { message: 'The answer holds no data.' });
  return data;
}
