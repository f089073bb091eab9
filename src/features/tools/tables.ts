import type { Tool as McpTool } from '@modelcontextprotocol/client';
import { sql } from 'drizzle-orm';
import { boolean, index, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';

/** A tool as its upstream lists it, under the upstream's own name for it. */
export type Definition = McpTool;

/** A tool's workflow, recipient arguments and switches are entries of the grid. */
export const tools = pgTable(
  'tools',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: key().notNull(),
    description: text(),
    /** Listed because an agent called it, and never registered. */
    discovered: boolean().notNull(),
    /** The MCP server that lists it now. */
    serverId: key(),
    /** Set for every tool that an MCP server has ever listed. */
    upstreamName: text(),
    /** What agents are given: the first one seen, or the last one accepted. */
    definition: jsonText<Definition>(),
    /** What the server lists instead. While there is one, the tool is held. */
    pending: jsonText<Definition>(),
    pendingDigest: key(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('tools_by_name').on(t.organizationId, t.name),
    index('tools_discovered').on(t.organizationId).where(sql`discovered`),
  ],
);

export type Tool = typeof tools.$inferSelect;
