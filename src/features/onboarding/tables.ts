import { boolean, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time, whole } from '../../db/columns.ts';

/** An agent's progress, from which its status is derived. It has no row until it starts. */
export const onboardings = pgTable(
  'onboardings',
  {
    organizationId: key().notNull(),
    agentId: key().notNull(),
    acknowledged: jsonText<Record<string, number>>().notNull(),
    completed: boolean().notNull(),
    /** A digest of `acknowledged`. Agents with the same one stand alike, and are judged once. */
    digest: key().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.agentId] })],
);

export const acknowledgements = pgTable(
  'acknowledgements',
  {
    organizationId: key().notNull(),
    agentId: key().notNull(),
    /** That of its event. */
    sequence: whole().notNull(),
    policyId: key().notNull(),
    versionId: key().notNull(),
    wording: integer().notNull(),
    actor: jsonText<Actor>().notNull(),
    /** Set when an administrator forced it. */
    forcedReason: text(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.agentId, t.sequence] })],
);

export type Acknowledgement = typeof acknowledgements.$inferSelect;
