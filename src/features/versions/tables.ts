import { integer, type PgColumn, type PgTable, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

/** What every versioned thing's table has, next to the thing's own columns. */
export const versionColumns = () => ({
  organizationId: key().notNull(),
  /** What is versioned: an id, or the name of something an organization has one of. */
  subject: key().notNull(),
  number: integer().notNull(),
  id: key().notNull(),
  previousId: key(),
  author: jsonText<Actor>().notNull(),
  note: text(),
  createdAt: time().notNull(),
});

type Keys = Record<'organizationId' | 'subject' | 'number' | 'id', PgColumn>;

export type VersionTable = PgTable & Keys;

export const versionKeys = (name: string) => (t: Keys) => [
  primaryKey({ columns: [t.organizationId, t.subject, t.number] }),
  uniqueIndex(`${name}_by_id`).on(t.organizationId, t.id),
];

/** For things that keep their content elsewhere, as the grid does. */
export const versions = pgTable('versions', versionColumns(), versionKeys('versions'));

export type Version = typeof versions.$inferSelect;
