import { doublePrecision, index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const CATEGORIES = [
  'ORG_KNOWLEDGE',
  'INTERACTION_PATTERN',
  'PREFERENCE',
  'CORRECTION',
  'SKILL',
  'CONTEXT',
  'REFLECTION',
] as const;
export type MemoryCategory = (typeof CATEGORIES)[number];

/** From least to most. */
export const IMPORTANCES = ['LOW', 'NORMAL', 'HIGH', 'CRITICAL'] as const;
export type Importance = (typeof IMPORTANCES)[number];

export type MemorySource = 'ADMINISTRATOR' | 'AGENT' | 'POLICY';

export const memories = pgTable(
  'memories',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    category: key().$type<MemoryCategory>().notNull(),
    importance: key().$type<Importance>().notNull(),
    source: key().$type<MemorySource>().notNull(),
    /** As of `confirmedAt`. Decay with time is worked out on reading. */
    baseConfidence: doublePrecision().notNull(),
    confirmedAt: time().notNull(),
    expiresAt: time(),
    policyId: key(),
    policyVersionId: key(),
    createdAt: time().notNull(),
    author: jsonText<Actor>().notNull(),
    searchable: key().notNull(),
    content: text().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('memories_by_agent').on(t.organizationId, t.agentId, t.id),
  ],
);

export type Memory = Omit<typeof memories.$inferSelect, 'searchable'> & { confidence: number };

export type Reliability = 'RELIABLE' | 'MODERATE' | 'UNCERTAIN';

export const reliabilityOf = ({ confidence }: Memory): Reliability =>
  confidence > 0.7 ? 'RELIABLE' : confidence < 0.3 ? 'UNCERTAIN' : 'MODERATE';
