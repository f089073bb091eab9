import { sql } from 'drizzle-orm';
import { index, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import type { Role } from '../../auth/scopes.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export const apiKeys = pgTable(
  'api_keys',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: text().notNull(),
    role: text().$type<Role>().notNull(),
    /** Set for the CUSTOM role only, so that the other roles gain the scopes of later releases. */
    scopes: jsonText<string[]>(),
    agentId: key(),
    secretHash: key().notNull(),
    createdBy: jsonText<Actor>().notNull(),
    createdAt: time().notNull(),
    expiresAt: time(),
    revokedAt: time(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('api_keys_by_secret').on(t.secretHash),
    index('api_keys_by_agent').on(t.organizationId, t.agentId),
    index('api_keys_revoked').on(t.organizationId, t.revokedAt).where(sql`revoked_at is not null`),
  ],
);

export type ApiKey = typeof apiKeys.$inferSelect;
