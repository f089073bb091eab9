import { CloseCode, createClient } from 'graphql-ws/client';
import WebSocket from 'ws';
import { CheckreinError, type GraphQLFailure } from './request.ts';

export interface Result<Data> {
  data?: Data | null;
  errors?: readonly GraphQLFailure[];
}

export function dataOf<Data>({ data, errors }: Result<Data>) {
  if (errors?.[0] || !data) throw CheckreinError.from(errors?.[0] ?? { message: 'The answer holds no data.' });
  return data;
}

/** One graphql-ws connection, which never keeps the process alive. */
export function openSocket(endpoint: URL, key: string, onTraffic: () => void) {
  let raw: WebSocket | undefined;
  const client = createClient({
    url: endpoint.href.replace(/^http/, 'ws'),
    connectionParams: { authorization: `Bearer ${key}` },
    retryAttempts: 0,
    webSocketImpl: class extends WebSocket {
      constructor(url: string, protocol: string) {
        super(url, protocol, { finishRequest: (request) => request.on('socket', (tcp) => tcp.unref()).end() });
        raw = this.on('message', onTraffic).on('pong', onTraffic);
      }
    },
  });

  /** graphql-ws fails with an operation's errors, a close event or an error event. */
  function failure(cause: unknown) {
    if (Array.isArray(cause)) return CheckreinError.from(cause[0]);
    const { code, reason, message } = cause as { code?: number; reason?: string; message?: string };
    if (code === CloseCode.Forbidden) return new CheckreinError('UNAUTHENTICATED', reason || 'The key was refused.');
    const why = reason || message || 'the connection was lost';
    return new CheckreinError('UNAVAILABLE', `Cannot reach Checkrein at ${endpoint.origin} (${why}).`);
  }

  /** Returns the function that ends it. */
  const subscribe = <Data>(
    query: string,
    variables: Record<string, unknown>,
    next: (result: Result<Data>) => void,
    ended: (error: CheckreinError) => void,
  ) =>
    client.subscribe<Data>(
      { query, variables },
      {
        next: (result) => next(result as Result<Data>),
        error: (cause) => ended(failure(cause)),
        complete: () => ended(failure({})),
      },
    );

  return {
    subscribe,
    send: <Data>(query: string, variables: Record<string, unknown>) =>
      new Promise<Result<Data>>((resolve, reject) => {
        let result: Result<Data> | undefined;
        const keep = (given: Result<Data>) => {
          result = given;
        };
        subscribe(query, variables, keep, (error) => (result ? resolve(result) : reject(error)));
      }),
    ping: () => raw?.readyState === WebSocket.OPEN && raw.ping(),
    terminate: () => (raw ? raw.terminate() : void Promise.resolve(client.dispose()).catch(() => {})),
  };
}

export type Socket = ReturnType<typeof openSocket>;
