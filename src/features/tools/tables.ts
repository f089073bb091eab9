import { sql } from 'drizzle-orm';
import { boolean, index, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

/** A tool's workflow, recipient arguments and switches are entries of the grid. */
export const tools = pgTable(
  'tools',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: key().notNull(),
    description: text(),
    /** Listed because an agent called it, and never registered. */
    discovered: boolean().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('tools_by_name').on(t.organizationId, t.name),
    index('tools_discovered').on(t.organizationId).where(sql`discovered`),
  ],
);

export type Tool = typeof tools.$inferSelect;
