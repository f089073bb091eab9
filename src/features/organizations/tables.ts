import { sql } from 'drizzle-orm';
import { boolean, pgTable, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';

export const organizations = pgTable(
  'organizations',
  {
    id: key().primaryKey(),
    name: text().notNull(),
    /** True of the first organization only. */
    ownsServer: boolean().notNull(),
    internalDomains: jsonText<string[]>().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [uniqueIndex('organizations_one_owner').on(t.ownsServer).where(sql`owns_server`)],
);

export type Organization = typeof organizations.$inferSelect;
