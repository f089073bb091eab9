import { getTableColumns, getTableName } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';
import { memoize } from '../common/maps.ts';

const plan = memoize((table: PgTable) => {
  const columns = Object.entries(getTableColumns(table));
  const names = columns.map(([field]) => `"${toSnakeCase(field)}"`);
  const values = columns.map(([, column], i) => {
    const type = column.getSQLType();
    return `coalesce((select $${2 * i + 2}::text::${type}), ${names[i]}::${type})`;
  });
  const arrays = names.map((name, i) => `unnest($${2 * i + 3}::text[]) as ${name}`);
  const given = `select generate_series(1, $1::int), ${arrays}`;
  return { columns, text: `insert into ${getTableName(table)} (${names}) select ${values} from (${given}) as given` };
});

const encode = (column: PgColumn, value: unknown) =>
  value === null || value === undefined ? null : String(column.mapToDriverValue(value));

/**
 * One prepared statement takes any number of rows. A column goes as one value if all rows share it, as they do
 * the batch's time, and otherwise as an array.
 */
export function bulkInsert(connection: postgres.ReservedSql, table: PgTable, rows: readonly Record<string, unknown>[]) {
  const { columns, text } = plan(table);
  const parameters: (number | string | null | (string | null)[])[] = [rows.length];
  for (const [field, column] of columns) {
    const first = rows[0]?.[field];
    if (rows.every((row) => row[field] === first)) parameters.push(encode(column, first), null);
    else
      parameters.push(
        null,
        rows.map((row) => encode(column, row[field])),
      );
  }
  return connection.unsafe(text, parameters, { prepare: true });
}
