import { sql } from 'drizzle-orm';
import { SetupError } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import { VERSION } from '../../common/version.ts';
import type { Db } from '../../db/database.ts';
import { type Column, fixSettings, readTables } from './catalogue.ts';
import { asLine, FORMAT, type Header, writeBackup } from './file.ts';
import { proofOf } from './secret.ts';

/** Small, since one row can hold megabytes. */
const FETCH = sql.raw('fetch 100 from backup');

type Tables = Map<string, Column[]>;

/** Every feature keeps what the vault encrypted in a column named `sealed`. */
async function holdsSealed(db: Db, tables: Tables) {
  for (const [table, columns] of tables) {
    if (!columns.some(({ name }) => name === 'sealed')) continue;
    const found = await db.execute(sql`select 1 from ${sql.identifier(table)} where sealed is not null limit 1`);
    if (found.length > 0) return true;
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

/** Each value is written as PostgreSQL's own text for it, which reads back exactly whatever its type. */
async function* pagesOf(db: Db, table: string, columns: string[]) {
  const values = columns.map((name) => sql`${sql.identifier(name)}::text`);
  await db.execute(sql`
    declare backup no scroll cursor for
    select to_json(array[${sql.join(values, sql`, `)}])::text as line from ${sql.identifier(table)}`);
  for (;;) {
    const page = await db.execute<{ line: string }>(FETCH);
    if (page.length === 0) break;
    yield page;
  }
  await db.execute(sql`close backup`);
}

/** Writes one snapshot of the database, at whatever migration it has reached. */
export function dump(database: Db, path: string, secret: string | undefined) {
  return database.transaction(
    async (db) => {
      await fixSettings(db);
      const tables = await readTables(db);
      if (!tables.has('ledgers')) throw new SetupError('The database holds no Checkrein installation.');
      const header = await describe(db, tables, secret);
      let totalRows = 0;
      async function* text() {
        yield asLine(header);
        for (const [table, described] of tables) {
          const columns = described.map(({ name }) => name);
          yield asLine({ table, columns });
          for await (const page of pagesOf(db, table, columns)) {
            totalRows += page.length;
            yield page.map(({ line }) => `${line}\n`).join('');
          }
        }
        yield asLine({ totalRows });
      }
      await writeBackup(path, text());
      return { header, totalRows };
    },
    { isolationLevel: 'repeatable read', accessMode: 'read only' },
  );
}
