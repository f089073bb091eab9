import { index, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Actor } from '../../auth/caller.ts';
import { jsonText, key, time } from '../../db/columns.ts';

export type ProposalStatus = 'OPEN' | 'APPROVED' | 'REJECTED';

/** The version that a draft builds on, by the subject of each thing that it changes. */
export type Base = Record<string, number>;

export const proposals = pgTable(
  'proposals',
  {
    organizationId: key().notNull(),
    id: key().notNull(),
    title: text().notNull(),
    rationale: text(),
    draft: jsonText<unknown>().notNull(),
    assessment: jsonText<unknown>().notNull(),
    base: jsonText<Base>().notNull(),
    status: key().$type<ProposalStatus>().notNull(),
    author: jsonText<Actor>().notNull(),
    createdAt: time().notNull(),
    answeredBy: jsonText<Actor>(),
    answeredAt: time(),
    comment: text(),
    pullRequestUrl: text(),
  },
  (t) => [
    primaryKey({ columns: [t.organizationId, t.id] }),
    index('proposals_by_status').on(t.organizationId, t.status, t.id),
  ],
);
