import { createSourceEventStream, type ExecutionResult, type GraphQLSchema } from 'graphql';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../auth/caller.ts';
import { sha256 } from '../common/hash.ts';
import { getOrCreate } from '../common/maps.ts';
import type { Context, Services } from '../service/context.ts';
import type { Present } from './errors.ts';
import { Operation, type Variables } from './operation.ts';

/** One result of a subscription, with the text that all who share it are sent. */
export interface Rendered {
  result: ExecutionResult;
  text: string;
}

/** A subscription that has started. Transports render each value that its stream yields. */
export interface Subscribed {
  stream: AsyncIterable<object>;
  render(value: object): Rendered | Promise<Rendered>;
}

const NEVER = new AbortController().signal;
const MAX_ERRORS = 100;

/** How long a rendered event may serve subscribers that get to it later. */
const SHARING_MS = 1000;

const cacheKey = (query: string, name: string | null | undefined) => `${name?.length ?? 0} ${name ?? ''} ${query}`;

/** Runs operations for every transport, so that all have the same context, limits and errors. */
export class Executor {
  readonly #operations = new LRUCache<string, Operation>({
    max: 500,
    maxSize: 8 * 2 ** 20,
    maxEntrySize: 2 ** 17,
    sizeCalculation: (_, key) => key.length,
  });
  #rendered: WeakMap<object, Map<string, Rendered | Promise<Rendered>>> | undefined;

  constructor(
    private readonly schema: GraphQLSchema,
    private readonly services: Services,
    readonly present: Present,
  ) {}

  /** The operation, if it has been prepared before. */
  known(query: string, operationName: string | null | undefined) {
    return this.#operations.get(cacheKey(query, operationName));
  }

  prepare(query: string, operationName: string | null | undefined) {
    return getOrCreate(this.#operations, cacheKey(query, operationName), () =>
      Operation.prepare(this.schema, query, operationName || undefined),
    );
  }

  /** The result for an error that ends a whole operation. */
  failure(error: unknown) {
    return { errors: (error instanceof AggregateError ? error.errors : [error]).map(this.present) };
  }

  async execute(operation: Operation, caller: Caller | undefined, variables: Variables): Promise<ExecutionResult> {
    try {
      operation.limit(variables);
      return this.#presented(await operation.run(caller && this.#context(caller, NEVER), variables));
    } catch (error) {
      return this.failure(error);
    }
  }

  /** The stream ends when the signal fires, which it must, also when this gives errors. */
  async subscribe(
    operation: Operation,
    caller: Caller,
    variables: Variables,
    signal: AbortSignal,
  ): Promise<Subscribed | ExecutionResult> {
    const { schema, document, operationName } = operation;
    const contextValue = this.#context(caller, signal);
    try {
      operation.limit(variables);
      const stream = await createSourceEventStream({
        schema,
        document,
        operationName,
        contextValue,
        variableValues: variables,
      });
      if (!(Symbol.asyncIterator in stream)) return this.#presented(stream);

      // Subscribers with the same document, variables and visibility share one execution of each value.
      const visibility = [caller.organizationId, caller.scopes, operation.sameForAllAgents || caller.agentId];
      const audience = sha256(
        JSON.stringify([document.loc?.source.body, operationName, operation.declared(variables), visibility]),
      );
      const run = (value: object) => {
        const outcome = operation.run(contextValue, variables, value);
        return outcome instanceof Promise ? outcome.then((result) => this.#render(result)) : this.#render(outcome);
      };
      const shared = (value: object) => getOrCreate(this.#renderingsOf(value), audience, () => run(value));
      return { stream: stream as AsyncIterable<object>, render: operation.personal ? run : shared };
    } catch (error) {
      return this.failure(error);
    }
  }

  #context(caller: Caller, signal: AbortSignal): Context {
    return { caller, signal, ...this.services };
  }

  #presented(result: ExecutionResult): ExecutionResult {
    return result.errors ? { ...result, errors: result.errors.slice(0, MAX_ERRORS).map(this.present) } : result;
  }

  #render(raw: ExecutionResult): Rendered {
    const result = this.#presented(raw);
    return { result, text: JSON.stringify(result) };
  }

  #renderingsOf(value: object) {
    if (!this.#rendered) {
      this.#rendered = new WeakMap();
      setTimeout(() => {
        this.#rendered = undefined;
      }, SHARING_MS).unref();
    }
    return getOrCreate(this.#rendered, value, () => new Map<string, Rendered | Promise<Rendered>>());
  }
}
