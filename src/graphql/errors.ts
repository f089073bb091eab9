import { GraphQLError } from 'graphql';
import { ApiError } from '../common/errors.ts';
import { type Logger, rootCause } from '../common/logger.ts';
import type { Metrics } from '../common/metrics.ts';

/** For a request that is refused as a whole. Under plain application/json, GraphQL's own refusals are 200. */
const HTTP: Partial<Record<string, object>> = {
  UNAUTHENTICATED: { status: 401, headers: { 'www-authenticate': 'Bearer' } },
  FORBIDDEN: { status: 403 },
  UNAVAILABLE: { status: 503 },
};
const INVALID_REQUEST = { status: 400, spec: true };

const MAX_MESSAGE = 1000;

const HOLDS_NUL = 'Ids, names and filters must not contain NUL.';
const BAD_TIME = 'A time must lie in the years 1 to 9999.';

/** What to say of a value that PostgreSQL cannot take, by its error code. */
const UNSTORABLE = new Map([
  ['22021', HOLDS_NUL],
  ['22P05', HOLDS_NUL],
  ['22007', BAD_TIME],
  ['22008', BAD_TIME],
  ['22009', BAD_TIME],
]);

const shorten = (text: string) =>
  text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE / 2)}…${text.slice(-MAX_MESSAGE / 2)}` : text;

export type Present = (error: unknown) => GraphQLError;

/** Gives every error a code, and hides whatever was not written for the caller. */
export function errorPresenter(logger: Logger, metrics: Metrics): Present {
  function classify(error: unknown, located: GraphQLError | undefined) {
    const cause = located?.originalError ?? error;
    if (cause instanceof ApiError) return cause;
    // Without a path it comes from parsing, validation or variables, not from a resolver.
    if (located && !located.path) {
      const [, variable, path] = located.message.match(/^Variable "\$(\w+)"(?:.* at "\w+\.([\w.]+)";)?/) ?? [];
      return new ApiError('BAD_USER_INPUT', located.message, path ?? variable);
    }
    // A variable with a default passes validation where null is not allowed, and can still be sent as null.
    const [, argument] = (cause instanceof GraphQLError && cause.message.match(/^Argument "(\w+)"/)) || [];
    if (located && argument) return new ApiError('BAD_USER_INPUT', located.message, argument);
    const unstorable = UNSTORABLE.get(rootCause(cause).code ?? '');
    if (unstorable) return new ApiError('BAD_USER_INPUT', unstorable);
    logger.error({ err: cause, path: located?.path }, 'An operation failed');
    return new ApiError('UNAVAILABLE', 'The server could not complete this. Try again; its log has the cause.');
  }

  return (error) => {
    const located = error instanceof GraphQLError ? error : undefined;
    const { code, message, field } = classify(error, located);
    metrics.errors.inc({ code });
    const presented = new GraphQLError(shorten(message), {
      // Yoga works out the locations again from these.
      source: located?.source,
      positions: located?.positions,
      path: located?.path,
      extensions: { code, ...(field && { field }) },
    });
    // Hidden from JSON, so that it reaches Yoga and no client.
    if (!located?.path) Object.defineProperty(presented.extensions, 'http', { value: HTTP[code] ?? INVALID_REQUEST });
    return presented;
  };
}
