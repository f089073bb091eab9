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
    /** Set if this is a key's standing session, which takes the gateway's calls that name no conversation. */
    standingKeyId: key(),
    createdAt: time().notNull(),
    endedAt: time(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('sessions_by_external_id').on(t.organizationId, t.agentId, t.externalId),
    index('sessions_by_agent').on(t.organizationId, t.agentId, t.id),
    index('sessions_standing').on(t.organizationId, t.standingKeyId, t.endedAt).where(sql`standing_key_id is not null`),
    index('sessions_open').on(t.organizationId, t.agentId).where(sql`ended_at is null`),
  ],
);

export type Session = typeof sessions.$inferSelect;
