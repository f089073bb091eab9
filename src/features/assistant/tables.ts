import type { ModelMessage } from 'ai';
import { sql } from 'drizzle-orm';
import { index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export type ConversationStatus = 'RUNNING' | 'DONE' | 'FAILED';
export type StepKind = 'REQUEST' | 'REPLY' | 'TOOL' | 'TOOL_ERROR' | 'PROPOSAL' | 'DONE' | 'FAILED';

export const conversations = pgTable(
  'conversations',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    title: text().notNull(),
    status: key().$type<ConversationStatus>().notNull(),
    /** Counts the requests. A node writes only for the turn that it runs. */
    turn: integer().notNull(),
    lastStep: integer().notNull(),
    /** What the model is shown of the earlier turns. */
    history: jsonText<ModelMessage[]>().notNull(),
    /** Renewed by the node that runs the turn. */
    leaseUntil: time().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('conversations_running').on(t.organizationId, t.leaseUntil).where(sql`status = 'RUNNING'`),
  ],
);

export type Conversation = Omit<typeof conversations.$inferSelect, 'history'>;

export const conversationSteps = pgTable(
  'conversation_steps',
  {
    organizationId: key().notNull(),
    conversationId: key().notNull(),
    number: integer().notNull(),
    kind: key().$type<StepKind>().notNull(),
    text: text().notNull(),
    author: jsonText<Actor>(),
    tool: text(),
    proposalId: key(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.conversationId, t.number] })],
);

export type Step = typeof conversationSteps.$inferSelect;
