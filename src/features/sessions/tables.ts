import { sql } from 'drizzle-orm';
import { index, pgTable, primaryKey, uniqueIndex } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

export const sessions = pgTable(
  'sessions',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    externalId: key(),
    /** The flow policy that governs it. */
    flowVersionId: key().notNull(),
    createdAt: time().notNull(),
    endedAt: time(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('sessions_by_external_id').on(t.organizationId, t.agentId, t.externalId),
    index('sessions_by_agent').on(t.organizationId, t.agentId, t.id),
    index('sessions_open').on(t.organizationId, t.agentId).where(sql`ended_at is null`),
  ],
);

export type Session = typeof sessions.$inferSelect;
