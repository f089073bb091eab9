import { pgTable, primaryKey } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

export const stopReceipts = pgTable(
  'stop_receipts',
  {
    organizationId: key().notNull(),
    interventionId: key().notNull(),
    agentId: key().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.interventionId, t.agentId] })],
);
