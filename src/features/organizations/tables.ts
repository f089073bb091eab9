import { sql } from 'drizzle-orm';
import { boolean, integer, pgTable, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';

export const organizations = pgTable(
  'organizations',
  {
    id: key().primaryKey(),
    name: text().notNull(),
    /** True of the first organization only. */
    ownsServer: boolean().notNull(),
    internalDomains: jsonText<string[]>().notNull(),
    approvalAnswerSeconds: integer().notNull().default(3600),
    approvalUseSeconds: integer().notNull().default(600),
    maxOpenApprovals: integer().notNull().default(50),
    yellsEnabled: boolean().notNull().default(true),
    flowEnforced: boolean().notNull().default(true),
    memoryHalfLifeSeconds: integer()
      .notNull()
      .default(90 * 86_400),
    /** Zero keeps arguments for good. */
    argumentRetentionSeconds: integer().notNull().default(0),
    createdAt: time().notNull(),
  },
  (t) => [uniqueIndex('organizations_one_owner').on(t.ownsServer).where(sql`owns_server`)],
);

export type Organization = typeof organizations.$inferSelect;
