import { sql } from 'drizzle-orm';
import { index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { jsonText, key, time, whole } from '../../db/columns.ts';
import { chainColumns } from '../../db/tables.ts';
import type { Outcome, Reason } from '../../engine/types.ts';

/** What the flow policy had to do with a decision, where that is more than letting it by. */
export interface FlowRecord {
  /** Reserved by the call, and settled by its result. */
  effects?: readonly string[];
  /** What it would have refused or held the call for, had it been enforced. */
  unenforced?: readonly Reason[];
  served?: true;
  /** The server ran it as a mutation, to which no remedy applies. */
  witnessed?: true;
  inputSanitizer?: string;
  outputSanitizer?: string;
  withheld?: true;
}

export const decisions = pgTable(
  'decisions',
  {
    ...chainColumns(),
    id: key().notNull(),
    agentId: key().notNull(),
    sessionId: key().notNull(),
    keyId: key(),
    requestId: key(),
    toolName: key().notNull(),
    workflow: text(),
    outcome: key().$type<Outcome>().notNull(),
    wouldHaveBeen: text().$type<Outcome>(),
    reasons: jsonText<readonly Reason[]>().notNull(),
    retryAt: time(),
    approvalId: key(),
    grantId: key(),
    units: integer().notNull(),
    recipients: jsonText<readonly string[]>(),
    secrets: jsonText<readonly string[]>(),
    gridVersion: integer().notNull(),
    flowVersion: integer(),
    flow: jsonText<FlowRecord>(),
    /** The last event that the decision took into account. */
    eventSequence: whole().notNull(),
    /** Canonical JSON with secrets masked. */
    arguments: text(),
    argumentsHash: text().notNull(),
    /** Of the unmasked arguments, kept only where a retry needs it and `argumentsHash` cannot serve. */
    callHash: text(),
    /** The sequence number of the event that logged the erasure of `arguments` and `callHash`. */
    erasureEvent: whole(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.sequence] }),
    // Every decision pays for these. The ids are unique anyway, and comparing the organization's would double the cost.
    index('decisions_by_agent').on(t.agentId, t.sequence),
    index('decisions_by_session').on(t.sessionId, t.sequence),
    index('decisions_by_tool').on(t.toolName, t.organizationId, t.sequence),
    index('decisions_refused').on(t.organizationId, t.outcome, t.sequence).where(sql`outcome <> 'ALLOW'`),
    index('decisions_waived').on(t.organizationId, t.sequence).where(sql`would_have_been is not null`),
    index('decisions_by_request').on(t.sessionId, t.requestId).where(sql`request_id is not null`),
  ],
);

/** Arguments can be large, so lists leave them to be read on demand. */
export type Decision = Omit<typeof decisions.$inferSelect, 'arguments'> & { arguments?: string | null };

export const NANOS_PER_USD = 1e9;

export type CallStatus = 'SUCCEEDED' | 'FAILED' | 'UNKNOWN';

/** Numbered and chained among the decisions. */
export const results = pgTable(
  'results',
  {
    ...chainColumns(),
    decisionId: key().notNull(),
    agentId: key().notNull(),
    status: text().$type<CallStatus>().notNull(),
    tokens: integer(),
    /** In billionths of a dollar, so that sums are exact. */
    costNanos: whole(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.sequence] }),
    uniqueIndex('results_by_decision').on(t.organizationId, t.decisionId),
  ],
);

export type CallResult = typeof results.$inferSelect;

/** Summaries count only this many of the latest entries, so that they stay quick while an agent runs away. */
export const RECENT_ENTRIES = 100_000;
