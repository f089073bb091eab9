import { index, numeric, pgTable, primaryKey } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

/** Each row is a meter's running total after one batch. */
export const charges = pgTable(
  'charges',
  {
    organizationId: key().notNull(),
    meter: key().notNull(),
    total: numeric({ mode: 'bigint' }).notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.meter, t.total] }),
    index('charges_by_time').on(t.organizationId, t.meter, t.createdAt, t.total),
  ],
);
