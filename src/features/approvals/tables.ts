import { sql } from 'drizzle-orm';
import { index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';
import type { ApprovalStatus, Reason } from '../../engine/types.ts';

export const approvals = pgTable(
  'approvals',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    sessionId: key().notNull(),
    /** The decision that opened it, which holds the arguments. */
    decisionId: key().notNull(),
    toolName: key().notNull(),
    callKey: key().notNull(),
    reasons: jsonText<readonly Reason[]>().notNull(),
    /** Past its deadline, PENDING or APPROVED means EXPIRED, whether or not that has been written yet. */
    status: key().$type<ApprovalStatus>().notNull(),
    expiresAt: time().notNull(),
    answeredBy: jsonText<Actor>(),
    answeredAt: time(),
    comment: text(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('approvals_by_call').on(t.organizationId, t.callKey, t.expiresAt),
    index('approvals_by_status').on(t.organizationId, t.status, t.id),
    index('approvals_by_agent').on(t.organizationId, t.agentId, t.id),
    index('approvals_by_tool').on(t.organizationId, t.toolName, t.id),
    index('approvals_open').on(t.organizationId, t.agentId).where(sql`status in ('PENDING', 'APPROVED')`),
    index('approvals_due').on(t.expiresAt).where(sql`status in ('PENDING', 'APPROVED')`),
  ],
);

/** The call's key stays in its table: it is derived from unmasked arguments. */
export type Approval = Omit<typeof approvals.$inferSelect, 'callKey'> & {
  /** Of the event that it was taken from, if it was. */
  cursor?: string;
};
