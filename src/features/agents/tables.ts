import { sql } from 'drizzle-orm';
import { index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';
import type { AgentStatus } from '../../engine/types.ts';

export const agents = pgTable(
  'agents',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    handle: key().notNull(),
    name: text().notNull(),
    status: key().$type<AgentStatus>().notNull(),
    /** The intervention that last set the status. */
    interventionId: key(),
    trialUntil: time(),
    /** The first version of the grid that includes this agent. */
    firstGridVersion: integer().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('agents_by_handle').on(t.organizationId, sql`lower(handle)`),
    index('agents_by_status').on(t.organizationId, t.status, t.id),
  ],
);

export type Agent = typeof agents.$inferSelect;
