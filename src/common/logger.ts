import { type Logger, pino } from 'pino';

export type { Logger };

/** The driver's own error. Drizzle's wrapper repeats the statement with its parameters. */
export function rootCause(error: unknown): Error & { code?: string } {
  if (!(error instanceof Error)) return new Error(String(error));
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}

function describe(error: unknown) {
  const { name, message, code, stack } = rootCause(error);
  return { type: name, message, code, stack };
}

export const createLogger = (level: string) => pino({ level, serializers: { err: describe } }, process.stderr);
