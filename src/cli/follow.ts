import { setTimeout as sleep } from 'node:timers/promises';
import { CloseCode, createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { CheckreinError, type Connection, endpointOf } from '../client/request.ts';
import { warn } from './output.ts';

const PING_MS = 10_000;
const RETRY_MS = 1000;

export interface Stream {
  /** A subscription that takes `$after`, and calls its field `entry`. */
  query: string;
  variables: { after: string; agentId?: string };
}

function openSocket({ url, key }: Connection, connected: () => void) {
  let silence: NodeJS.Timeout | undefined;
  const client = createClient({
    url: endpointOf(url).href.replace(/^http/, 'ws'),
    webSocketImpl: WebSocket,
    connectionParams: { authorization: `Bearer ${key}` },
    retryAttempts: 0,
    keepAlive: PING_MS,
    on: {
      connected,
      // A dead link must not pass for a quiet fleet.
      connecting: () => expectAnswer(),
      ping: (received) => received || expectAnswer(),
      message: () => clearTimeout(silence),
      closed: () => clearTimeout(silence),
    },
  });
  function expectAnswer() {
    clearTimeout(silence);
    silence = setTimeout(() => client.terminate(), PING_MS);
  }
  return client;
}

/** Throws what connecting again cannot mend. */
function throwIfFinal(failure: unknown) {
  const error = Array.isArray(failure) ? CheckreinError.from(failure[0]) : failure;
  if (error instanceof CheckreinError && error.code !== 'UNAVAILABLE') throw error;
  const { code, reason } = Object(error);
  if (code === CloseCode.Forbidden) throw new CheckreinError('UNAUTHENTICATED', reason);
}

/** Hands over each entry of the streams once, across lost connections, for as long as the key works. */
export async function follow<Entry extends { cursor: string }>(
  connection: Connection,
  streams: readonly Stream[],
  handle: (entry: Entry) => void,
): Promise<never> {
  let lost = false;
  for (;;) {
    const client = openSocket(connection, () => {
      warn(lost ? 'Connected again. Nothing was missed.' : 'Following. Press Ctrl-C to end.');
      lost = false;
    });
    const failure = await new Promise((end) => {
      for (const stream of streams) {
        client.subscribe<{ entry: Entry }>(stream, {
          next({ data, errors }) {
            if (!data) return end(errors);
            stream.variables.after = data.entry.cursor;
            handle(data.entry);
          },
          error: end,
          complete: () => end(undefined),
        });
      }
    });
    // It fails if the socket never opened.
    await client.dispose()?.catch(() => {});
    throwIfFinal(failure);
    if (!lost) warn('The connection is lost. Trying again.');
    lost = true;
    await sleep(RETRY_MS);
  }
}
