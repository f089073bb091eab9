import type { ExecutionResult } from 'graphql';
import type { Caller } from '../auth/caller.ts';
import type { Subscribed } from '../graphql/executor.ts';
import type { Operation, Variables } from '../graphql/operation.ts';
import type { Api } from './api.ts';

/** A subscription as the results that Yoga sends as server-sent events. */
export async function streamResults(
  { executor, streams }: Api,
  operation: Operation,
  caller: Caller,
  variables: Variables,
  disconnected: AbortSignal,
) {
  const ending = new AbortController();
  let dropped: unknown;
  const end = () => ending.abort();
  const detach = streams.attach(caller, (reason) => {
    dropped = reason;
    end();
  });
  ending.signal.addEventListener('abort', detach);
  disconnected.addEventListener('abort', end);
  if (disconnected.aborted) end();

  const started = await executor.subscribe(operation, caller, variables, ending.signal);
  if (!('stream' in started)) {
    end();
    return started;
  }

  async function* results({ stream, render }: Subscribed): AsyncGenerator<ExecutionResult> {
    try {
      for await (const value of stream) {
        if (ending.signal.aborted) break;
        yield (await render(value)).result;
      }
    } catch (error) {
      dropped = error;
    } finally {
      end();
    }
    if (dropped) yield executor.failure(dropped);
  }
  return results(started);
}
