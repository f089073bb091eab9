import { index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import { jsonText, key, time, whole } from '../../db/columns.ts';

export const TLS_MODES = ['IMPLICIT', 'STARTTLS'] as const;

export interface MailServer {
  host: string;
  port: number;
  tls: (typeof TLS_MODES)[number];
  user: string;
}

export const mailAccounts = pgTable(
  'mail_accounts',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    address: key().notNull(),
    imap: jsonText<MailServer>().notNull(),
    smtp: jsonText<MailServer>().notNull(),
    authentication: text().$type<'PASSWORD' | 'OAUTH2'>().notNull(),
    /** The password, or the OAuth 2 client with its tokens. */
    sealed: text().notNull(),
    /** Trusted instead of the public authorities. */
    caCertificate: text(),
    sendLimit: integer().notNull().default(20),
    sendWindowSeconds: integer().notNull().default(3600),
    /** Addresses and `@domain` entries, in lower case. Null allows everyone, and an empty list nobody. */
    allowlist: jsonText<string[]>(),
    /** Rises with each edit. */
    revision: integer().notNull(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    uniqueIndex('mail_accounts_by_address').on(t.organizationId, t.address),
  ],
);

export type MailAccount = typeof mailAccounts.$inferSelect;

export const mailAssignments = pgTable(
  'mail_assignments',
  { organizationId: key().notNull(), agentId: key().notNull(), accountId: key().notNull() },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.agentId] }),
    index('mail_assignments_by_account').on(t.organizationId, t.accountId),
  ],
);

export const mailFilters = pgTable(
  'mail_filters',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    accountId: key().notNull(),
    agentId: key().notNull(),
    /** The key that saved it, and with which it makes its calls. */
    keyId: key().notNull(),
    criteria: jsonText<Partial<Record<'from' | 'to' | 'subject', string>>>().notNull(),
    destination: text().notNull(),
    /** The first message of the inbox that it has yet to deal with. */
    uidValidity: whole().notNull(),
    nextUid: whole().notNull(),
    problem: text(),
    createdAt: time().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('mail_filters_by_account').on(t.organizationId, t.accountId),
  ],
);

export type MailFilter = typeof mailFilters.$inferSelect;

/** A row for each account that has filters. A node claims one by putting off `dueAt`. */
export const mailSweeps = pgTable(
  'mail_sweeps',
  { organizationId: key().notNull(), accountId: key().notNull(), dueAt: time().notNull() },
  (t) => [primaryKey({ columns: [t.organizationId, t.accountId] }), index('mail_sweeps_due').on(t.dueAt)],
);
