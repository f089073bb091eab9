import { pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const credentials = pgTable(
  'credentials',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: key().notNull(),
    sealed: text().notNull(),
    updatedBy: jsonText<Actor>().notNull(),
    updatedAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('credentials_by_name').on(t.organizationId, t.name),
  ],
);

export type Credential = typeof credentials.$inferSelect;
