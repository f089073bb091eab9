import type { Writable } from 'node:stream';
import { type SQL, sql } from 'drizzle-orm';
import { SetupError } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import { VERSION } from '../../common/version.ts';
import type { Db } from '../../db/database.ts';
import { type Column, fixSettings, readTables } from './catalogue.ts';
import { asLine, FORMAT, type Header, writeBackup } from './file.ts';
import { proofOf } from './secret.ts';

const PAGE_ROWS = 100;
const LARGE_ROW_BYTES = 32 * 1024;

type Tables = Map<string, Column[]>;

/** Every feature keeps what the vault encrypted in a column whose name starts with `sealed`. */
async function holdsSealed(db: Db, tables: Tables) {
  for (const [table, columns] of tables) {
    for (const { name } of columns.filter(({ name }) => name.startsWith('sealed'))) {
      const found = await db.execute(
        sql`select 1 from ${sql.identifier(table)} where ${sql.identifier(name)} is not null limit 1`,
      );
      if (found.length > 0) return true;
    }
  }
  return false;
}

async function describe(db: Db, tables: Tables, secret: string | undefined): Promise<Header> {
  const [migration] = await db.execute<Header['migration']>(
    sql`select count(*)::int as level, max(created_at)::float8 as stamp from checkrein_meta.migrations`,
  );
  return {
    checkreinBackup: FORMAT,
    release: VERSION,
    takenAt: new Date().toISOString(),
    migration: present(migration),
    secret: (await holdsSealed(db, tables)) ? { proof: proofOf(secret) } : undefined,
  };
}

async function* fetchAll(db: Db, query: SQL, rows: number) {
  await db.execute(sql`declare backup no scroll cursor for ${query}`);
  for (;;) {
    const page = await db.execute<{ line: string }>(sql.raw(`fetch ${rows} from backup`));
    if (page.length === 0) break;
    yield page;
  }
  await db.execute(sql`close backup`);
}

/** Each value is written as PostgreSQL's own text for it, which reads back exactly whatever its type. */
async function* pagesOf(db: Db, table: string, columns: Column[]) {
  const values = columns.map(({ name }) => sql`${sql.identifier(name)}::text`);
  const lines = sql`select to_json(array[${sql.join(values, sql`, `)}])::text as line from ${sql.identifier(table)}`;
  // PostgreSQL knows a text's length without reading it.
  const lengths = columns
    .filter(({ type }) => type.startsWith('text'))
    .map(({ name }) => sql`coalesce(octet_length(${sql.identifier(name)}::text), 0)`);
  const isLarge = sql`${sql.join([sql`0`, ...lengths], sql` + `)} > ${sql.raw(`${LARGE_ROW_BYTES}`)}`;
  yield* fetchAll(db, sql`${lines} where not (${isLarge})`, PAGE_ROWS);
  // One of these can hold megabytes.
  yield* fetchAll(db, sql`${lines} where ${isLarge}`, 1);
}

/** Writes one snapshot of the database, at whatever migration it has reached. */
export function dump(database: Db, output: Writable, secret: string | undefined) {
  return database.transaction(
    async (db) => {
      await fixSettings(db);
      const tables = await readTables(db);
      if (!tables.has('ledgers')) throw new SetupError('The database holds no Checkrein installation.');
      const header = await describe(db, tables, secret);
      let totalRows = 0;
      async function* text() {
        yield asLine(header);
        for (const [table, columns] of tables) {
          yield asLine({ table, columns: columns.map(({ name }) => name) });
          for await (const page of pagesOf(db, table, columns)) {
            totalRows += page.length;
            yield page.map(({ line }) => `${line}\n`).join('');
          }
        }
        yield asLine({ totalRows });
      }
      await writeBackup(output, text());
      return { header, totalRows };
    },
    { isolationLevel: 'repeatable read', accessMode: 'read only' },
  );
}
