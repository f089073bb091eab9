import { integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

export const documents = pgTable(
  'documents',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: key().notNull(),
    mediaType: text().notNull(),
    size: integer().notNull(),
    sha256: key().notNull(),
    base64: text().notNull(),
    /** The agents that may attach it. */
    agentIds: text().array().notNull(),
    updatedAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('documents_by_name').on(t.organizationId, t.name),
  ],
);

export type Document = Omit<typeof documents.$inferSelect, 'base64'>;
