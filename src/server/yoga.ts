import { renderGraphiQL } from '@graphql-yoga/render-graphiql';
import { type ExecutionResult, GraphQLError, type GraphQLErrorExtensions, type GraphQLSchema } from 'graphql';
import { createYoga, type GraphQLParams, type Plugin } from 'graphql-yoga';
import type { Operation } from '../graphql/operation.ts';
import { type Api, callerFor, execute } from './api.ts';
import { GRAPHIQL } from './graphiql.ts';
import { streamResults } from './sse.ts';

/** Passed along with a request whose result is already known, so that Yoga only has to send it. */
export interface Answered {
  answer?: ExecutionResult | undefined;
}

const STREAM_TYPES = /text\/(event-stream|\*)|multipart\/mixed|\*\/\*/i;

const badRequest = (message: string, http: GraphQLErrorExtensions['http']) =>
  new GraphQLError(message, { extensions: { code: 'BAD_USER_INPUT', http } });

/** Gives a code to what Yoga throws before an operation runs. */
function presentThrown({ executor }: Api, error: unknown) {
  if (error instanceof SyntaxError) return badRequest('Variables and extensions must be valid JSON.', { status: 400 });
  const http = error instanceof GraphQLError && error.extensions.http;
  return http ? badRequest(error.message.slice(0, 200), { ...http, spec: false }) : executor.present(error);
}

/** Why the request cannot carry this kind of operation, if so. */
function mismatch({ method, headers }: Request, { type }: Operation) {
  if (type === 'mutation' && method !== 'POST') {
    return badRequest('A mutation needs a POST request.', { status: 405, headers: { allow: 'POST' } });
  }
  if (type === 'subscription' && !STREAM_TYPES.test(headers.get('accept') || '*/*')) {
    return badRequest('A subscription needs "Accept: text/event-stream", or a WebSocket.', { status: 406 });
  }
  return undefined;
}

async function run(api: Api, request: Request, { query = '', operationName, variables }: GraphQLParams) {
  if (typeof (operationName ?? '') !== 'string') {
    return { errors: [badRequest('operationName must be a string.', { status: 400 })] };
  }
  try {
    const operation = api.executor.prepare(query, operationName);
    const refusal = mismatch(request, operation);
    if (refusal) return { errors: [refusal] };
    const caller = await callerFor(api, operation, request.headers.get('authorization') ?? undefined);
    return caller && operation.type === 'subscription'
      ? await streamResults(api, operation, caller, variables ?? {}, request.signal)
      : await execute(api, operation, caller, variables ?? {});
  } catch (error) {
    return api.executor.failure(error);
  }
}

/** Yoga speaks HTTP, SSE, CORS and GraphiQL. Running the operation is left to the executor. */
export function createYogaHandler(api: Api, schema: GraphQLSchema, corsOrigins: string[]) {
  const useExecutor: Plugin<object, Answered> = {
    onRequestParse({ request, requestParser, serverContext, setRequestParser }) {
      if (serverContext.answer) setRequestParser(() => ({ query: '{ __typename }' }));
      else if (request.method === 'POST' && !requestParser) {
        throw badRequest('Send the request with "Content-Type: application/json".', { status: 415 });
      }
    },
    onParams({ context, setParamsHandler }) {
      setParamsHandler(({ request, params }) => context.answer ?? run(api, request, params));
    },
  };
  const allowed = { credentials: false, methods: ['GET', 'POST'], allowedHeaders: ['authorization', 'content-type'] };
  return createYoga<Answered>({
    schema,
    plugins: [useExecutor],
    cors: (request) => {
      const origin = request.headers.get('origin') ?? '';
      return corsOrigins.includes(origin) && { ...allowed, origin, maxAge: 3600 };
    },
    maskedErrors: { maskError: (error) => presentThrown(api, error) },
    graphiql: GRAPHIQL,
    renderGraphiQL,
    landingPage: false,
    multipart: false,
    logging: false,
    // Its limiter halves throughput; the body is bounded before it gets here.
    maxRequestBodySize: false,
  });
}
