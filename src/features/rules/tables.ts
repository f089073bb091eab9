import { boolean, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';
import type { RuleAction, Threshold } from '../../engine/rules.ts';
import type { Severity } from '../interventions/tables.ts';
import { versionColumns, versionKeys } from '../versions/tables.ts';

export type RuleCategory = 'ANOMALY_DETECTION' | 'POLICY_COMPLIANCE' | 'COMMUNICATION' | 'SECURITY';

export const ruleVersions = pgTable(
  'rule_versions',
  {
    ...versionColumns(),
    name: text().notNull(),
    category: text().$type<RuleCategory>().notNull(),
    when: text().notNull(),
    threshold: jsonText<Threshold>(),
    action: text().$type<RuleAction>().notNull(),
    severity: text().$type<Severity>().notNull(),
    cooldownSeconds: integer().notNull(),
    /** Agent ids, or "*" alone. */
    appliesTo: jsonText<string[]>().notNull(),
    policyId: key(),
    judged: boolean().notNull().default(false),
    enabled: boolean().notNull(),
  },
  versionKeys('rule_versions'),
);

export type RuleVersion = typeof ruleVersions.$inferSelect;

export const rules = pgTable(
  'rules',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    currentId: key().notNull(),
    template: text(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.id] })],
);

export type Rule = typeof rules.$inferSelect;
