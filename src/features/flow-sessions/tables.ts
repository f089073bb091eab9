import { integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';
import type { Trajectory } from '../../engine/flow/index.ts';
import type { Cause } from '../../engine/types.ts';

export type FlowStepKind = 'CALL' | 'RESULT' | 'MOVED' | 'COPIED' | 'RESET';

/** A row for each change to a session's label or effects. The last holds its state; with none it is as it started. */
export const flowSteps = pgTable(
  'flow_steps',
  {
    organizationId: key().notNull(),
    sessionId: key().notNull(),
    number: integer().notNull(),
    id: key().notNull(),
    agentId: key().notNull(),
    kind: text().$type<FlowStepKind>().notNull(),
    decisionId: key(),
    trajectory: jsonText<Trajectory>().notNull(),
    causes: jsonText<readonly Cause[]>().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.sessionId, t.number] })],
);

export type FlowStep = typeof flowSteps.$inferSelect;
