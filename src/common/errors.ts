export type ErrorCode =
  | 'UNAUTHENTICATED'
  | 'FORBIDDEN'
  | 'NOT_FOUND'
  | 'BAD_USER_INPUT'
  | 'CONFLICT'
  | 'PAUSED'
  | 'TOO_LARGE'
  | 'UNAVAILABLE';

/** A refused operation. Its message is written for the caller; any other error is hidden from them. */
export class ApiError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    /** The input at fault. */
    readonly field?: string,
  ) {
    super(message);
  }
}

export const badInput = (field: string, message: string) =>
  new ApiError('BAD_USER_INPUT', `${field}: ${message}`, field);

export const notFound = (kind: string, id: string) =>
  new ApiError('NOT_FOUND', `There is no ${kind} ${JSON.stringify(id.slice(0, 100))}.`);

/** A fault in how the server is set up, which the command line shows as one line with no stack. */
export class SetupError extends Error {}
