import { index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import { jsonText, key, time } from '../../db/columns.ts';

/** Attempts. The subject and text are in the decision's arguments only, where they can be erased. */
export const mailSends = pgTable(
  'mail_sends',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    accountId: key().notNull(),
    agentId: key().notNull(),
    decisionId: key().notNull(),
    /** Equal for identical messages of one account. */
    fingerprint: key().notNull(),
    messageId: text().notNull(),
    recipients: jsonText<string[]>().notNull(),
    attachments: jsonText<{ name: string; sha256: string }[]>().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('mail_sends_by_fingerprint').on(t.organizationId, t.fingerprint, t.createdAt),
    index('mail_sends_by_account').on(t.organizationId, t.accountId, t.id),
    index('mail_sends_by_agent').on(t.organizationId, t.agentId, t.id),
  ],
);

export const mailSendOutcomes = pgTable(
  'mail_send_outcomes',
  {
    organizationId: key().notNull(),
    /** The attempt's. */
    id: key().notNull(),
    status: text().$type<'SENT' | 'FAILED' | 'UNKNOWN'>().notNull(),
    accepted: jsonText<string[]>().notNull(),
    rejected: jsonText<string[]>().notNull(),
    detail: text().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [primaryKey({ columns: [t.organizationId, t.id] })],
);

export type MailSend = typeof mailSends.$inferSelect;
export type MailSendOutcome = typeof mailSendOutcomes.$inferSelect;
export type Delivery = Pick<MailSendOutcome, 'status' | 'accepted' | 'rejected' | 'detail'>;
