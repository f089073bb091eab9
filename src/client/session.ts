import { randomUUID } from 'node:crypto';
import type { Conversation, Gatekeeper, Pass } from './gatekeeper.ts';
import type { CallContext, CallOptions } from './types.ts';

interface ToolOptions {
  abortSignal?: AbortSignal | undefined;
}

type Execute = (input: unknown, options?: ToolOptions) => unknown;

const contexts = new WeakMap<object, CallContext>();

/** The context of the call, for a tool under `guardTools`, from the options that its `execute` was given. */
export const contextOf = (options: object) => contexts.get(options);

const isStream = (value: unknown): value is AsyncIterable<unknown> => Symbol.asyncIterator in Object(value);

async function lastOf(stream: AsyncIterable<unknown>) {
  let last: unknown;
  for await (last of stream);
  return last;
}

/** The way from an ALLOW to its report. `finish` takes the status of a tool that was not aborted. */
function start({ context: { signal }, end }: Pass) {
  if (signal.aborted) end('FAILED');
  signal.throwIfAborted();
  return {
    blame: (error: unknown) => (signal.aborted ? signal.reason : error),
    finish: (status: Parameters<Pass['end']>[0]) => end(signal.aborted ? 'UNKNOWN' : status),
  };
}

/** One conversation. It is started on the server by its first call. */
export class Session {
  readonly #gatekeeper: Gatekeeper;
  readonly #conversation: Conversation;

  constructor(gatekeeper: Gatekeeper, externalId: string = randomUUID()) {
    this.#gatekeeper = gatekeeper;
    this.#conversation = { externalId };
  }

  /** Wraps a tool so that each call is checked, held for approval if need be, aborted on a stop, and reported. */
  guard<Args = void, Result = unknown>(name: string, tool: (args: Args, context: CallContext) => Result) {
    return async (args: Args, options: CallOptions = {}): Promise<Awaited<Result>> => {
      const pass = await this.#gatekeeper.admit(this.#conversation, name, args, options);
      const { blame, finish } = start(pass);
      try {
        const result = await tool(pass.args as Args, pass.context);
        finish('SUCCEEDED');
        return result;
      } catch (error) {
        finish('FAILED');
        throw blame(error);
      }
    };
  }

  /** Guards each tool of a record in the AI SDK's form, under its key. One without `execute` is left as it is. */
  guardTools<Tools extends Record<string, object>>(tools: Tools): Tools {
    const guarded = Object.entries(tools).map(([name, tool]) => {
      const { execute } = tool as { execute?: Execute };
      return [name, execute ? { ...tool, execute: this.#guardExecute(name, tool, execute) } : tool];
    });
    return Object.fromEntries(guarded);
  }

  #guardExecute(name: string, tool: object, execute: Execute): Execute {
    const run = (input: unknown, given: ToolOptions | undefined, context: CallContext) => {
      const options = { ...given, abortSignal: context.signal };
      contexts.set(options, context);
      return execute.call(tool, input, options);
    };
    if (Object.prototype.toString.call(execute) !== '[object AsyncGeneratorFunction]') {
      return (input, given) =>
        this.guard(name, (args: unknown, context) => {
          const result = run(args, given, context);
          return isStream(result) ? lastOf(result) : result;
        })(input, { signal: given?.abortSignal });
    }
    const admit = (input: unknown, signal?: AbortSignal) =>
      this.#gatekeeper.admit(this.#conversation, name, input, { signal });
    return async function* (input, given) {
      const pass = await admit(input, given?.abortSignal);
      const { blame, finish } = start(pass);
      // It stays so if the reader leaves early.
      let status: Parameters<typeof finish>[0] = 'UNKNOWN';
      try {
        for await (const part of run(pass.args, given, pass.context) as AsyncIterable<unknown>) {
          yield part;
          pass.context.signal.throwIfAborted();
        }
        status = 'SUCCEEDED';
      } catch (error) {
        status = 'FAILED';
        throw blame(error);
      } finally {
        finish(status);
      }
    };
  }
}
