import { index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const grants = pgTable(
  'grants',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    toolName: key().notNull(),
    reason: text(),
    createdBy: jsonText<Actor>().notNull(),
    createdAt: time().notNull(),
    expiresAt: time().notNull(),
    revokedAt: time(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('grants_by_agent').on(t.organizationId, t.agentId, t.expiresAt),
  ],
);

export type Grant = typeof grants.$inferSelect;
