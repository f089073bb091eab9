import { drizzle } from 'drizzle-orm/postgres-js';
import { SetupError } from '../../common/errors.ts';
import { createLogger, rootCause } from '../../common/logger.ts';
import type { Config } from '../../config.ts';
import { connect, type Db } from '../../db/database.ts';

/** Uses a database as it is, without migrating it. */
export async function withDatabase<T>(config: Config, work: (db: Db) => Promise<T>) {
  const { sql, close } = await connect(config, { logger: createLogger('silent') });
  return work(drizzle(sql)).finally(close);
}

/** A shell that lacks DATABASE_URL means the embedded database, which may be a stale one. */
export const databaseName = ({ databaseUrl, dataDir }: Config) =>
  databaseUrl ? 'the database in DATABASE_URL' : `the embedded database in ${dataDir}`;

/** Turns a failure into one line. The root cause, unlike Drizzle's wrapper, quotes no rows. */
export const failing = (what: string) => (error: unknown) => {
  throw error instanceof SetupError ? error : new SetupError(`${what}: ${rootCause(error).message}.`);
};
