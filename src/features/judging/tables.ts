import { sql } from 'drizzle-orm';
import { index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { key, time, whole } from '../../db/columns.ts';

export type JudgementStatus = 'PENDING' | 'PASSED' | 'VIOLATED' | 'FAILED' | 'CAPPED' | 'CANCELLED';

export const judgements = pgTable(
  'judgements',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    ruleId: key().notNull(),
    agentId: key().notNull(),
    decisionId: key().notNull(),
    status: key().$type<JudgementStatus>().notNull(),
    reason: text(),
    policyVersionId: key(),
    interventionId: key(),
    tokens: whole().notNull(),
    attempts: integer().notNull(),
    /** When a node may next claim it: after a rest, or when the lease of an attempt runs out. */
    dueAt: time().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('judgements_due').on(t.organizationId, t.dueAt, t.id).where(sql`status = 'PENDING'`),
    index('judgements_by_age').on(t.createdAt),
  ],
);

export type Judgement = typeof judgements.$inferSelect;

/** What a JUDGEMENT_FAILED event holds. */
export type LoggedFailure = Pick<Judgement, 'status' | 'reason' | 'decisionId'> & { rule: string; judgementId: string };

/** Tokens spent or reserved in one UTC day. */
export const judgingDays = pgTable(
  'judging_days',
  { organizationId: key().notNull(), day: key().notNull(), tokens: whole().notNull() },
  (t) => [primaryKey({ columns: [t.organizationId, t.day] })],
);
