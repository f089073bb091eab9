import { sql } from 'drizzle-orm';
import { boolean, index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';
import type { Severity } from '../interventions/tables.ts';

export type ChannelKind = 'WEBHOOK' | 'SLACK' | 'EMAIL';
export type DeliveryStatus = 'PENDING' | 'DELIVERED' | 'FAILED' | 'CANCELLED';

/** What a channel is told. */
export interface Notice {
  type: string;
  severity: Severity;
  /** The server's own words. Anybody else's belong in the facts. */
  title: string;
  facts: Record<string, string | number | null | undefined>;
}

export const channels = pgTable(
  'notification_channels',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    name: text().notNull(),
    kind: key().$type<ChannelKind>().notNull(),
    /** As much of the target as is no secret. */
    destination: text().notNull(),
    /** The whole target, as JSON. */
    sealed: text().notNull(),
    minSeverity: key().$type<Severity>().notNull(),
    enabled: boolean().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.id] })],
);

export const deliveries = pgTable(
  'notification_deliveries',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    channelId: key().notNull(),
    eventId: key().notNull(),
    notice: jsonText<Notice>().notNull(),
    status: key().$type<DeliveryStatus>().notNull(),
    attempts: integer().notNull(),
    /** When a node may next claim it: after a back-off, or when the lease of an attempt runs out. */
    dueAt: time().notNull(),
    lastError: text(),
    createdAt: time().notNull(),
    deliveredAt: time(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('deliveries_by_channel').on(t.organizationId, t.channelId, t.id),
    index('deliveries_by_status').on(t.organizationId, t.status, t.id),
    index('deliveries_due').on(t.organizationId, t.channelId, t.dueAt, t.id).where(sql`status = 'PENDING'`),
    index('deliveries_by_age').on(t.createdAt),
  ],
);

export type Channel = typeof channels.$inferSelect;
export type Delivery = typeof deliveries.$inferSelect;
