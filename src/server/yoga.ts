import { renderGraphiQL } from '@graphql-yoga/render-graphiql';
import { type ExecutionResult, GraphQLError, type GraphQLSchema } from 'graphql';
import { createYoga, type GraphQLParams, type Plugin } from 'graphql-yoga';
import { type Api, callerFor } from './api.ts';
import { GRAPHIQL } from './graphiql.ts';
import { streamResults } from './sse.ts';

/** Passed along with a request whose result is already known, so that Yoga only has to send it. */
export interface Answered {
  answer?: ExecutionResult | undefined;
}

const mutationByGet = () =>
  new GraphQLError('A mutation needs a POST request.', {
    extensions: { code: 'BAD_USER_INPUT', http: { status: 405, headers: { allow: 'POST' } } },
  });

async function run(api: Api, request: Request, { query = '', operationName, variables }: GraphQLParams) {
  try {
    const operation = api.executor.prepare(query, operationName);
    if (operation.type === 'mutation' && request.method !== 'POST') return { errors: [mutationByGet()] };
    const caller = await callerFor(api, operation, request.headers.get('authorization') ?? undefined);
    return caller && operation.type === 'subscription'
      ? await streamResults(api, operation, caller, variables ?? {}, request.signal)
      : await api.executor.execute(operation, caller, variables ?? {});
  } catch (error) {
    return api.executor.failure(error);
  }
}

/** Yoga speaks HTTP, SSE, CORS and GraphiQL. Running the operation is left to the executor. */
export function createYogaHandler(api: Api, schema: GraphQLSchema, corsOrigins: string[]) {
  const useExecutor: Plugin<object, Answered> = {
    onRequestParse({ serverContext, setRequestParser }) {
      if (serverContext.answer) setRequestParser(() => ({ query: '{ __typename }' }));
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
    graphiql: GRAPHIQL,
    renderGraphiQL,
    landingPage: false,
    multipart: false,
    logging: false,
    // Its limiter halves throughput; the body is bounded before it gets here.
    maxRequestBodySize: false,
  });
}
