import { integer, pgTable, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

/** An organization has a row while sync is on. */
export const githubSyncs = pgTable('github_syncs', {
  organizationId: key().primaryKey(),
  /** New with each connection, so that work begun for an earlier one writes nothing. */
  id: key().notNull(),
  apiUrl: text().notNull(),
  appId: text().notNull(),
  /** The private key and the webhook secret, as JSON. */
  sealed: text().notNull(),
  repository: text().notNull(),
  /** Null until the default branch is known. */
  branch: text(),
  pollSeconds: integer().notNull(),
  /** What is left to do for a new repository. */
  setup: jsonText<{ created: boolean; installSource: string }>(),
  /** The head that was last judged, and what came of it. */
  commit: text(),
  outcome: key().$type<'APPLIED' | 'REFUSED' | 'HELD'>(),
  heldFor: text(),
  accepted: jsonText<{ commit: string; by: Actor }>(),
  /** The heads of open pull requests that have their result. */
  checked: jsonText<string[]>().notNull(),
  lastError: text(),
  syncedAt: time(),
  dueAt: time().notNull(),
  /** Counts the leases. */
  round: integer().notNull(),
  leasedUntil: time(),
  limitedUntil: time(),
});

export type Sync = typeof githubSyncs.$inferSelect;
