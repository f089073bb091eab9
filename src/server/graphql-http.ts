import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished, Readable } from 'node:stream';
import type { ExecutionResult, GraphQLSchema } from 'graphql';
import type { Variables } from '../graphql/operation.ts';
import { type Api, callerFor, execute } from './api.ts';
import { discardBody, readBody } from './body.ts';
import { createYogaHandler } from './yoga.ts';

const JSON_TYPE = 'application/json; charset=utf-8';

/** The Accept headers of common clients, with what Yoga answers them. */
const RESPONSE_TYPES = new Map([
  [undefined, JSON_TYPE],
  ['*/*', JSON_TYPE],
  ['application/json', JSON_TYPE],
  ['application/graphql-response+json', 'application/graphql-response+json; charset=utf-8'],
]);

const isRecord = (value: unknown): value is Variables =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The parameters of a well-formed request with nothing but a query, its name and its variables. */
function plainParams(body: Buffer) {
  try {
    const { query, operationName = null, variables = {}, ...rest } = JSON.parse(body.toString());
    const plain = typeof query === 'string' && (operationName === null || typeof operationName === 'string');
    return plain && isRecord(variables) && Object.keys(rest).length === 0
      ? { query, operationName, variables }
      : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Serves /graphql. A plain JSON POST of an operation that is already compiled skips Yoga's request
 * objects, which cost more than the decision does. Everything else, and every error, goes through Yoga.
 */
export function createGraphqlHandler(api: Api, schema: GraphQLSchema, corsOrigins: string[]) {
  const { executor } = api;
  const yoga = createYogaHandler(api, schema, corsOrigins);

  function throughYoga(request: IncomingMessage, response: ServerResponse, body: Buffer, answer?: ExecutionResult) {
    const { method, url, headers, socket } = request;
    const replay = Object.assign(Readable.from([body], { objectMode: false }), { method, url, headers, socket });
    yoga(replay, response, { answer });
  }

  function refuseBody(request: IncomingMessage, response: ServerResponse) {
    throughYoga(request, response, Buffer.of(), {
      ...executor.failure(discardBody(request)),
      extensions: { http: { status: 413 } },
    });
  }

  async function serve(request: IncomingMessage, response: ServerResponse, body: Buffer) {
    try {
      const leave = api.room.enter(body);
      if (leave) finished(response, leave);
    } catch (error) {
      return throughYoga(request, response, Buffer.of(), executor.failure(error));
    }
    const { headers } = request;
    const type = RESPONSE_TYPES.get(headers.accept);
    const params = type && !headers.origin && headers['content-type'] === 'application/json' && plainParams(body);
    const operation = params && executor.known(params.query, params.operationName);
    if (!operation || operation.type === 'subscription') return throughYoga(request, response, body);

    let result: ExecutionResult;
    try {
      const caller = callerFor(api, operation, headers.authorization);
      result = await execute(api, operation, caller instanceof Promise ? await caller : caller, params.variables);
    } catch (error) {
      result = executor.failure(error);
    }
    if (result.errors) return throughYoga(request, response, body, result);
    const text = JSON.stringify(result);
    response.writeHead(200, ['content-type', type, 'content-length', Buffer.byteLength(text)]).end(text);
  }

  return (request: IncomingMessage, response: ServerResponse) => {
    if (request.method !== 'POST') return throughYoga(request, response, Buffer.of());
    readBody(request, (body) => {
      if (!body) return refuseBody(request, response);
      serve(request, response, body).catch((err) => {
        api.logger.error({ err }, 'A response could not be sent');
        response.destroy();
      });
    });
  };
}
