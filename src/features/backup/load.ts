import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { PgDialect } from 'drizzle-orm/pg-core';
import { SetupError } from '../../common/errors.ts';
import type { Db } from '../../db/database.ts';
import { MIGRATION_LOCK, migrate, settings } from '../../db/migrate.ts';
import { type Column, fixSettings, readTables } from './catalogue.ts';
import { fromNewerRelease, type Header, readBackup } from './file.ts';

const BATCH_CHARACTERS = 1 << 19;

/** The migrations that make the tables as the backup has them. */
export function migrationsOf({ migration: { level, stamp }, release }: Header) {
  const known = readMigrationFiles(settings);
  if (level > known.length) throw fromNewerRelease();
  if (known[level - 1]?.folderMillis !== stamp) {
    throw new SetupError(
      `This backup was made by a build of Checkrein ${release} with other migrations than this one.`,
    );
  }
  return known.slice(0, level);
}

type Insert = (rows: string[]) => Promise<unknown>;

/** Types come from the catalogue, so nothing in the file is run as SQL. */
function inserter(db: Db, table: string, names: string[], columns: Column[]): Insert {
  const values = names.map((name, i) => {
    const column = columns.find((known) => known.name === name);
    if (!column) throw new SetupError(`The backup's table ${table} has a column ${name}, which no migration makes.`);
    return sql.raw(`(line ->> ${i})::${column.type}`);
  });
  const targets = names.map((name) => sql.identifier(name));
  return (rows) =>
    db.execute(sql`
      insert into ${sql.identifier(table)} (${sql.join(targets, sql`, `)})
      select ${sql.join(values, sql`, `)} from jsonb_array_elements(${`[${rows}]`}::text::jsonb) as line`);
}

async function insertRows(db: Db, path: string) {
  const tables = await readTables(db);
  const report = { rows: 0, foreignTables: [] as string[] };
  let insert: Insert | undefined;
  let batch: string[] = [];
  let size = 0;
  async function flush() {
    if (insert && batch.length > 0) {
      await insert(batch);
      report.rows += batch.length;
    }
    batch = [];
    size = 0;
  }
  for await (const entry of readBackup(path)) {
    if (typeof entry === 'string') {
      batch.push(entry);
      size += entry.length;
      if (size >= BATCH_CHARACTERS) await flush();
      continue;
    }
    await flush();
    if (!('table' in entry)) continue;
    const columns = tables.get(entry.table);
    insert = columns && inserter(db, entry.table, entry.columns, columns);
    if (!columns) report.foreignTables.push(entry.table);
  }
  return report;
}

/** Tables, rows and later migrations are one transaction, so a failure leaves the database empty. */
export function load(database: Db, path: string, migrations: ReturnType<typeof migrationsOf>) {
  return database.transaction(async (db) => {
    await fixSettings(db);
    // A node that starts meanwhile waits here.
    await db.execute(MIGRATION_LOCK);
    if ((await readTables(db)).size > 0) {
      throw new SetupError('The database is not empty. Restore into a new one, on which no server has been started.');
    }
    await new PgDialect().migrate(migrations, db._.session as never, settings);
    const report = await insertRows(db, path);
    await migrate(db);
    for (const table of (await readTables(db)).keys()) await db.execute(sql`analyze ${sql.identifier(table)}`);
    return report;
  });
}
