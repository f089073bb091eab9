import { setTimeout as sleep } from 'node:timers/promises';
import { CheckreinError, type Connection, endpointOf } from '../client/request.ts';
import { openSocket } from '../client/socket.ts';
import { warn } from './output.ts';

const PING_MS = 5000;
const RETRY_MS = 1000;

export interface Stream {
  /** A subscription that takes `$after`, and calls its field `entry`. */
  query: string;
  variables: { after: string; agentId?: string };
}

/** Hands over each entry of the streams once, across lost connections, for as long as the key works. */
export async function follow<Entry extends { cursor: string }>(
  { url, key }: Connection,
  streams: readonly Stream[],
  handle: (entry: Entry) => void,
): Promise<never> {
  let state: 'starting' | 'up' | 'lost' = 'starting';
  for (;;) {
    let silentPings = 0;
    const socket = openSocket(endpointOf(url), key, () => {
      silentPings = 0;
      if (state !== 'up') warn(state === 'lost' ? 'Connected again. Catching up.' : 'Following. Press Ctrl-C to end.');
      state = 'up';
    });
    // A dead link must not pass for a quiet fleet. This also keeps the process alive.
    const pinging = setInterval(() => (++silentPings > 2 ? socket.terminate() : socket.ping()), PING_MS);
    const failure = await new Promise<CheckreinError>((resolve) => {
      // Nothing counts after a failure, or the cursor could move past an entry that was never shown.
      let ended = false;
      const end = (error: CheckreinError) => {
        ended = true;
        resolve(error);
      };
      for (const { query, variables } of streams) {
        socket.subscribe<{ entry: Entry }>(
          query,
          variables,
          ({ data, errors }) => {
            if (ended) return;
            if (!data) return end(CheckreinError.from(errors?.[0] ?? { message: 'The stream failed.' }));
            variables.after = data.entry.cursor;
            handle(data.entry);
          },
          end,
        );
      }
    });
    clearInterval(pinging);
    socket.terminate();
    if (failure.code !== 'UNAVAILABLE') throw failure;
    if (state !== 'lost') warn(`${failure.message} Trying again.`);
    state = 'lost';
    await sleep(RETRY_MS);
  }
}
