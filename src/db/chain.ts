import { getTableColumns } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { sha256 } from '../common/hash.ts';
import { memoize } from '../common/maps.ts';

export const HASH_FORMAT = 1;

/** The erasable arguments are covered through `argumentsHash`. `callHash` is no fact of the record. */
const UNCHAINED = new Set(['hash', 'arguments', 'callHash']);

const chainedFields = memoize((table: PgTable) =>
  Object.keys(getTableColumns(table))
    .filter((name) => !UNCHAINED.has(name))
    .sort(),
);

/** Null fields are left out, so a column added later changes no earlier hash. */
export function chainHash(previous: string, table: PgTable, row: Record<string, unknown>) {
  const covered: Record<string, unknown> = {};
  for (const name of chainedFields(table)) {
    const value = row[name];
    if (value !== null) covered[name] = value instanceof Date ? value.getTime() : value;
  }
  return sha256(previous + JSON.stringify(covered));
}
