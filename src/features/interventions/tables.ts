import { sql } from 'drizzle-orm';
import { index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time, whole } from '../../db/columns.ts';

export type Action =
  | 'PAUSE'
  | 'RESUME'
  | 'KILL'
  | 'RESTART'
  | 'PAUSE_ALL'
  | 'RESUME_ALL'
  | 'ALERT'
  | 'NOTIFY_ADMIN'
  | 'LOG_ONLY'
  | 'DENY_CALL';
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
    ruleId: key(),
    ruleVersionId: key(),
    policyId: key(),
    decisionId: key(),
    /** The intervention in whose cooldown it fell. */
    silencedBy: key(),
    /** How many of this rule and agent were silenced since the last notification. */
    silencedBefore: integer().notNull().default(0),
    cooldownUntil: time(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.sequence] }),
    uniqueIndex('interventions_by_id').on(t.organizationId, t.id),
    index('interventions_by_agent').on(t.organizationId, t.agentId, t.sequence),
    index('interventions_by_action').on(t.organizationId, t.action, t.sequence),
    index('interventions_by_severity').on(t.organizationId, t.severity, t.sequence),
    index('interventions_by_rule').on(t.organizationId, t.ruleId, t.sequence),
    index('interventions_by_rule_and_agent').on(t.organizationId, t.ruleId, t.agentId, t.sequence),
    index('interventions_silenced').on(t.organizationId, t.silencedBy).where(sql`silenced_by is not null`),
    index('interventions_violations').on(t.organizationId, t.agentId, t.policyId).where(sql`policy_id is not null`),
  ],
);

export type Intervention = typeof interventions.$inferSelect;

/** The part of an ALERT that changes. Its id is the intervention's. */
export const alerts = pgTable(
  'alerts',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    acknowledgedAt: time(),
    acknowledgedBy: jsonText<Actor>(),
    comment: text(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('alerts_open').on(t.organizationId).where(sql`acknowledged_at is null`),
  ],
);

export type Alert = typeof alerts.$inferSelect;
