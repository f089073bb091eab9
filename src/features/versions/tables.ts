import { integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const versions = pgTable(
  'versions',
  {
    organizationId: key().notNull(),
    /** What is versioned: an id, or the name of something an organization has one of. */
    subject: key().notNull(),
    number: integer().notNull(),
    id: key().notNull(),
    previousId: key(),
    author: jsonText<Actor>().notNull(),
    note: text(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.subject, t.number] }),
    uniqueIndex('versions_by_id').on(t.organizationId, t.id),
  ],
);

export type Version = typeof versions.$inferSelect;
