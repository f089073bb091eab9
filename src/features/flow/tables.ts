import { pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key } from '../../db/columns.ts';
import { versionColumns, versionKeys } from '../versions/tables.ts';

/** A trajectory test or a battery. */
export interface NamedSource {
  name: string;
  source: string;
}

export interface Need {
  kind: 'CREDENTIAL' | 'SETTING';
  name: string;
}

export interface IncludedBattery extends NamedSource {
  /** It is in force only if this is empty. */
  missing: Need[];
}

export const flowPolicyVersions = pgTable(
  'flow_policy_versions',
  {
    ...versionColumns(),
    source: text().notNull(),
    effectiveSource: text().notNull(),
    tests: jsonText<NamedSource[]>().notNull(),
    /** As they were then, so that neither an edit nor an upgrade changes what a session runs under. */
    batteries: jsonText<IncludedBattery[]>().notNull(),
    /** The Git commit that it came from. */
    commit: text(),
  },
  versionKeys('flow_policy_versions'),
);

export type FlowPolicyVersion = typeof flowPolicyVersions.$inferSelect;

/** An organization has a row while its latest change stands refused. */
export const flowPolicyErrors = pgTable('flow_policy_errors', {
  organizationId: key().primaryKey(),
  error: text().notNull(),
});

/** An organization's own batteries. */
export const flowBatteries = pgTable(
  'flow_batteries',
  { organizationId: key().notNull(), name: key().notNull(), source: text().notNull() },
  (t) => [primaryKey({ columns: [t.organizationId, t.name] })],
);
