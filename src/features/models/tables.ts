import { pgTable, text } from 'drizzle-orm/pg-core';
import { key, time, whole } from '../../db/columns.ts';

export type Provider = 'ANTHROPIC' | 'OPENAI_COMPATIBLE';

export const models = pgTable('models', {
  organizationId: key().primaryKey(),
  provider: text().$type<Provider>().notNull(),
  baseUrl: text().notNull(),
  name: text().notNull(),
  sealedKey: text(),
  judgingTokensPerDay: whole().notNull(),
  updatedAt: time().notNull(),
});

export type Model = typeof models.$inferSelect;
