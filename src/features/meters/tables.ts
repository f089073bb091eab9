import { sql } from 'drizzle-orm';
import { boolean, index, numeric, pgTable, primaryKey } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

/** Each row is a meter's running total after one batch. */
export const charges = pgTable(
  'charges',
  {
    organizationId: key().notNull(),
    meter: key().notNull(),
    total: numeric({ mode: 'bigint' }).notNull(),
    createdAt: time().notNull(),
    /** A threshold's, of which nobody asks when it has room again. */
    untimed: boolean().notNull().default(false),
  },
  (t) => [
    // The meter leads, since it settles most comparisons.
    primaryKey({ columns: [t.meter, t.organizationId, t.createdAt, t.total] }),
    index('charges_by_total').on(t.meter, t.organizationId, t.total).where(sql`not untimed`),
  ],
);
