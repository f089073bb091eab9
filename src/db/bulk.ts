import { getTableColumns, getTableName } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import type { PgTable } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';
import { memoize } from '../common/maps.ts';

const plan = memoize((table: PgTable) => {
  const columns = Object.entries(getTableColumns(table));
  const names = columns.map(([field]) => `"${toSnakeCase(field)}"`);
  const casts = columns.map(([, column], i) => `${names[i]}::${column.getSQLType()}`);
  const arrays = columns.map((_, i) => `$${i + 1}::text[]`);
  const text = `insert into ${getTableName(table)} (${names}) select ${casts} from unnest(${arrays}) as given(${names})`;
  return { columns, text };
});

/** Sends each column as one array, so the statement is prepared once and takes any number of rows. */
export function bulkInsert(connection: postgres.ReservedSql, table: PgTable, rows: readonly Record<string, unknown>[]) {
  const { columns, text } = plan(table);
  const parameters = columns.map(([field, column]) => {
    // Neighbours often share a value, such as the batch's time.
    let last: unknown = null;
    let encoded: string | null = null;
    return rows.map((row) => {
      const value = row[field] ?? null;
      if (value !== last) encoded = value === null ? null : String(column.mapToDriverValue(value));
      last = value;
      return encoded;
    });
  });
  return connection.unsafe(text, parameters, { prepare: true });
}
