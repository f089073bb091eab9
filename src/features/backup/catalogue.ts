import { sql } from 'drizzle-orm';
import type { Db } from '../../db/database.ts';

export interface Column {
  name: string;
  type: string;
}

/** The tables that the database really has, so that a new feature's are never left out. */
export async function readTables(db: Db) {
  const rows = await db.execute<{ name: string; columns: string }>(sql`
    select relname as name,
      json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) order by attnum)::text as columns
    from pg_class c join pg_attribute on attrelid = c.oid join pg_namespace n on n.oid = relnamespace
    where nspname = current_schema() and relkind in ('r', 'p') and not relispartition
      and attnum > 0 and not attisdropped and attgenerated = ''
    group by relname order by relname`);
  return new Map(rows.map(({ name, columns }): [string, Column[]] => [name, JSON.parse(columns)]));
}

/** For this transaction: values have the same text on every server, and no time limit cuts a long job short. */
export const fixSettings = (db: Db) =>
  db.execute(sql`
    select set_config(name, value, true) from (values
      ('timezone', 'UTC'), ('datestyle', 'ISO'), ('intervalstyle', 'postgres'), ('extra_float_digits', '3'),
      ('statement_timeout', '0'), ('idle_in_transaction_session_timeout', '0')
    ) as settings (name, value)`);
