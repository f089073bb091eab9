import { boolean, index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';
import type { Enforcement } from '../../engine/onboarding.ts';
import { versionColumns, versionKeys } from '../versions/tables.ts';

export type PolicyCategory =
  'CODE_OF_CONDUCT' | 'COMMUNICATION' | 'DATA_HANDLING' | 'BRAND_VOICE' | 'SECURITY' | 'ESCALATION' | 'CUSTOM';

const factColumns = () => ({
  category: text().$type<PolicyCategory>().notNull(),
  enforcement: text().$type<Enforcement>().notNull(),
  /** Agent ids, or "*" alone. */
  appliesTo: jsonText<string[]>().notNull(),
  archived: boolean().notNull(),
});

export const policyVersions = pgTable(
  'policy_versions',
  {
    ...versionColumns(),
    ...factColumns(),
    name: text().notNull(),
    content: text().notNull(),
    priority: integer().notNull(),
    wording: integer().notNull(),
  },
  versionKeys('policy_versions'),
);

export type FullPolicyVersion = typeof policyVersions.$inferSelect;

/** The text can be long, so most reads leave it to be loaded on demand. */
export type PolicyVersion = Omit<FullPolicyVersion, 'content'> & { content?: string };

/** Repeats of the current version what lists filter and sort by. */
export const policies = pgTable(
  'policies',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    currentId: key().notNull(),
    ...factColumns(),
    /** Sorts by priority, then by age. */
    rank: key().notNull(),
    searchable: key().notNull(),
    template: text(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.id] }), index('policies_by_rank').on(t.organizationId, t.rank)],
);

export type Policy = Omit<typeof policies.$inferSelect, 'searchable'>;
