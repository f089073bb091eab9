import { index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { key, time } from '../../db/columns.ts';

export const mcpServers = pgTable(
  'mcp_servers',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: key().notNull(),
    transport: text().$type<'HTTP' | 'STDIO'>().notNull(),
    /** As much of the URL as may be shown. */
    destination: text(),
    /** The URL and the headers. A stdio server's command is only ever in the operator's file. */
    sealed: text(),
    /** Rises when its address or its tools change, so that a list that was read before cannot undo that. */
    revision: integer().notNull(),
    status: text().$type<'CONNECTING' | 'UP' | 'DOWN'>().notNull(),
    problem: text(),
    protocolVersion: text(),
    checkedAt: time(),
    /** When some node should check it next. */
    dueAt: time().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('mcp_servers_by_name').on(t.organizationId, t.name),
    index('mcp_servers_due').on(t.dueAt),
  ],
);

export type McpServer = typeof mcpServers.$inferSelect;
