import { PgDialect } from 'drizzle-orm/pg-core';
import { drizzle, PostgresJsDatabase, PostgresJsSession } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { SetupError } from '../common/errors.ts';
import { type Logger, rootCause } from '../common/logger.ts';
import type { Config } from '../config.ts';
import { migrate } from './migrate.ts';

export type Db = PostgresJsDatabase;

export interface Database {
  sql: postgres.Sql;
  db: Db;
  /** Whether other nodes can use it too. */
  shared: boolean;
  /** Drizzle on one reserved connection. */
  on(connection: postgres.ReservedSql): Db;
  close(): Promise<void>;
}

interface Hooks {
  logger: Logger;
  onStatement?: () => void;
  /** The embedded database died, and cannot come back in this process. */
  onFatal?: (error: Error) => void;
}

const MAINTENANCE_MS = 60_000;

async function connectEmbedded(dataDir: string, { logger, onFatal }: Hooks) {
  const { openEmbedded } = await import('./embedded/index.ts');
  const report = (err: unknown) => logger.error({ err }, 'The embedded database failed');
  const embedded = await openEmbedded(dataDir, (error, fatal) => {
    report(error);
    if (fatal) onFatal?.(error);
  });
  const sql = postgres({ onnotice: false, ...embedded.options });
  const timer = setInterval(() => embedded.maintain(sql).catch(report), MAINTENANCE_MS).unref();
  const close = async () => {
    clearInterval(timer);
    await sql.end({ timeout: 5 });
    await embedded.close();
  };
  return { sql, close };
}

/** A pooler may give each transaction another session, so statements can be neither kept nor sent ahead. */
const POOLED = { prepare: false, max_pipeline: 1 };

/** A pooler greets with a process id of its own. */
async function isPooler(probe: postgres.Sql) {
  try {
    const greeted = await probe.unsafe<{ pid: number }[]>('select pg_backend_pid() as pid');
    return greeted[0]?.pid !== greeted.state.pid;
  } finally {
    await probe.end({ timeout: 0 });
  }
}

async function connectServer(url: string, max: number) {
  try {
    const options = {
      max,
      onnotice: false as const,
      connect_timeout: 5,
      queue_timeout: 10,
      query_timeout: 30,
      backoff: 0.25,
      connection: { application_name: 'checkrein' },
    };
    const sql = postgres(url, { ...options, ...((await isPooler(postgres(url, options))) && POOLED) });
    return { sql, close: () => sql.end({ timeout: 5 }) };
  } catch (error) {
    const { message, code } = rootCause(error);
    throw new SetupError(`Cannot reach the database in DATABASE_URL: ${message || code}.`);
  }
}

export const connect = (config: Config, hooks: Hooks) =>
  config.databaseUrl ? connectServer(config.databaseUrl, config.poolSize) : connectEmbedded(config.dataDir, hooks);

/** Connects, and brings the tables up to date. */
export async function openDatabase(config: Config, hooks: Hooks): Promise<Database> {
  const { sql, close } = await connect(config, hooks);
  const logger = { logQuery: () => hooks.onStatement?.() };
  const db = drizzle(sql, { casing: 'snake_case', logger });
  const dialect = new PgDialect({ casing: 'snake_case' });
  const on = (connection: postgres.ReservedSql): Db =>
    new PostgresJsDatabase(
      dialect,
      new PostgresJsSession(connection as unknown as postgres.Sql, dialect, undefined, { logger }),
      undefined,
    );
  try {
    await migrate(db);
  } catch (error) {
    await close();
    throw error;
  }
  return { sql, db, on, close, shared: Boolean(config.databaseUrl) };
}
