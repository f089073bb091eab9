import { index, integer, jsonb, pgTable, primaryKey } from 'drizzle-orm/pg-core';
import { key } from '../../db/columns.ts';
import type { Ceiling, Permission, Tier, ToolSettings } from '../../engine/grid.ts';

/** The grid is a set of entries. These are their kinds, with the value of each. */
export interface EntryValues {
  WORKFLOW: { name: string };
  DEFAULT: Permission;
  CEILINGS: Omit<Ceiling, 'workflow'>[];
  TOOL: ToolSettings;
  TIER: { tier: Tier };
  OVERRIDE: Permission;
  SWITCH: { enabled: false };
}

export type EntryKind = keyof EntryValues;
type Value = EntryValues[EntryKind];

const address = () => ({
  organizationId: key().notNull(),
  /** Empty for what holds for the whole organization. */
  agentId: key().notNull(),
  kind: key().$type<EntryKind>().notNull(),
  /** A workflow's key or a tool's name; empty for a tier. */
  key: key().notNull(),
});

/** The grid as it is now. */
export const gridEntries = pgTable('grid_entries', { ...address(), value: jsonb().$type<Value>().notNull() }, (t) => [
  primaryKey({ columns: [t.organizationId, t.agentId, t.kind, t.key] }),
]);

/** What each version changed. Null stands for no entry. */
export const gridChanges = pgTable(
  'grid_changes',
  { ...address(), version: integer().notNull(), before: jsonb().$type<Value>(), after: jsonb().$type<Value>() },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.agentId, t.kind, t.key, t.version] }),
    index('grid_changes_by_version').on(t.organizationId, t.version),
  ],
);

export type GridChange = Omit<typeof gridChanges.$inferSelect, 'organizationId' | 'version'>;
