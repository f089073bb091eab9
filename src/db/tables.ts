import { index, pgTable, primaryKey, smallint, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../auth/caller.ts';
import { jsonText, key, time, whole } from './columns.ts';
import type { EventType } from './event-types.ts';

/** The row that every write in an organization locks, with the heads of its two chains. */
export const ledgers = pgTable('ledgers', {
  organizationId: key().primaryKey(),
  eventSequence: whole().notNull().default(0),
  eventHash: text().notNull().default(''),
  decisionSequence: whole().notNull().default(0),
  decisionHash: text().notNull().default(''),
  clock: time().notNull().defaultNow(),
});

export type Head = Omit<typeof ledgers.$inferSelect, 'clock'>;

export const chainColumns = () => ({
  organizationId: key().notNull(),
  sequence: whole().notNull(),
  createdAt: time().notNull(),
  hashFormat: smallint().notNull(),
  hash: text().notNull(),
});

export const events = pgTable(
  'events',
  {
    ...chainColumns(),
    id: key().notNull(),
    type: key().$type<EventType>().notNull(),
    actor: jsonText<Actor>().notNull(),
    actorId: key(),
    subjectId: key().notNull(),
    /** Set when the event concerns one agent only. */
    agentId: key(),
    before: jsonText<unknown>(),
    after: jsonText<unknown>(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.sequence] }),
    index('events_by_type').on(t.organizationId, t.type, t.sequence),
    index('events_by_actor').on(t.organizationId, t.actorId, t.sequence),
    index('events_by_subject').on(t.organizationId, t.subjectId, t.sequence),
    index('events_by_agent').on(t.organizationId, t.agentId, t.sequence),
  ],
);

export type Event = typeof events.$inferSelect;
