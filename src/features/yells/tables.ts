import { sql } from 'drizzle-orm';
import { index, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const yells = pgTable(
  'yells',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    decisionId: key().notNull(),
    toolName: key().notNull(),
    message: text().notNull(),
    createdAt: time().notNull(),
    resolvedAt: time(),
    resolvedBy: jsonText<Actor>(),
    comment: text(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('yells_by_decision').on(t.organizationId, t.decisionId),
    index('yells_by_agent').on(t.organizationId, t.agentId, t.createdAt),
    index('yells_unresolved').on(t.organizationId, t.id).where(sql`resolved_at is null`),
  ],
);

export type Yell = typeof yells.$inferSelect;

/** What the log and the channels learn. The message may hold whatever the session has read, so it is left out. */
export type LoggedYell = Pick<Yell, 'decisionId' | 'toolName'>;
