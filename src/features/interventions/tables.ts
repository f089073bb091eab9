import { index, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time, whole } from '../../db/columns.ts';

export type Action = 'PAUSE' | 'RESUME' | 'KILL' | 'RESTART' | 'PAUSE_ALL' | 'RESUME_ALL';
export type Severity = 'LOW' | 'MEDIUM' | 'HIGH' | 'CRITICAL';

export const interventions = pgTable(
  'interventions',
  {
    organizationId: key().notNull(),
    /** That of its event. */
    sequence: whole().notNull(),
    id: key().notNull(),
    action: key().$type<Action>().notNull(),
    severity: key().$type<Severity>().notNull(),
    agentId: key(),
    actor: jsonText<Actor>().notNull(),
    reason: text(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.sequence] }),
    uniqueIndex('interventions_by_id').on(t.organizationId, t.id),
    index('interventions_by_agent').on(t.organizationId, t.agentId, t.sequence),
    index('interventions_by_action').on(t.organizationId, t.action, t.sequence),
    index('interventions_by_time').on(t.organizationId, t.createdAt, t.sequence),
  ],
);

export type Intervention = typeof interventions.$inferSelect;
