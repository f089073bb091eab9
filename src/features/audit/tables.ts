import { pgTable } from 'drizzle-orm/pg-core';
import { key, whole } from '../../db/columns.ts';

/** How far retention has got in each decision log, which spares that table an index of what is not yet erased. */
export const retentionMarks = pgTable('retention_marks', {
  organizationId: key().primaryKey(),
  through: whole().notNull(),
});
