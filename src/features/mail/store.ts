import { and, eq, getTableColumns, type SQL } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type MailAccount, type MailFilter, mailAccounts, mailAssignments, mailFilters } from './tables.ts';

export const accountAt = ({ organizationId, id }: Pick<MailAccount, 'organizationId' | 'id'>) =>
  and(eq(mailAccounts.organizationId, organizationId), eq(mailAccounts.id, id));

export async function accountOf(db: Db, organizationId: string, agentId: string): Promise<MailAccount | undefined> {
  const [account] = await db
    .select(getTableColumns(mailAccounts))
    .from(mailAssignments)
    .innerJoin(
      mailAccounts,
      and(eq(mailAccounts.organizationId, organizationId), eq(mailAccounts.id, mailAssignments.accountId)),
    )
    .where(and(eq(mailAssignments.organizationId, organizationId), eq(mailAssignments.agentId, agentId)));
  return account;
}

export const filtersOf = (organizationId: string, agentId: string) =>
  and(eq(mailFilters.organizationId, organizationId), eq(mailFilters.agentId, agentId));

export function recordFilter(tx: Transaction, actor: Actor, filter: MailFilter, side: 'before' | 'after') {
  const { id, accountId, agentId, criteria, destination } = filter;
  const type = side === 'after' ? 'MAIL_FILTER_ADDED' : 'MAIL_FILTER_REMOVED';
  tx.record({ type, actor, subjectId: accountId, agentId, [side]: { id, ...criteria, destination } });
}

/** Gives their number. */
export async function removeFilters(tx: Transaction, actor: Actor, which: SQL | undefined) {
  const removed = await tx.db
    .delete(mailFilters)
    .where(and(eq(mailFilters.organizationId, tx.organizationId), which))
    .returning();
  for (const filter of removed) recordFilter(tx, actor, filter, 'before');
  return removed.length;
}

/** An agent's filters go with the account that it loses. */
export async function assign(tx: Transaction, actor: Actor, agentId: string, accountId: string | null) {
  const { db, organizationId } = tx;
  const before = (await accountOf(db, organizationId, agentId))?.id ?? null;
  if (before === accountId) return;
  await removeFilters(tx, actor, eq(mailFilters.agentId, agentId));
  await db
    .delete(mailAssignments)
    .where(and(eq(mailAssignments.organizationId, organizationId), eq(mailAssignments.agentId, agentId)));
  if (accountId) await db.insert(mailAssignments).values({ organizationId, agentId, accountId });
  const sides = { before: { accountId: before }, after: { accountId } };
  tx.record({ type: 'MAIL_ACCOUNT_ASSIGNED', actor, subjectId: agentId, agentId, ...sides });
}

/** What the engine needs of the accounts of these agents, or of all. */
export async function readMailboxes(db: Db, organizationId: string, agentIds?: readonly string[]) {
  const { id, sendLimit, sendWindowSeconds, allowlist } = mailAccounts;
  const rows = await db
    .select({ agentId: mailAssignments.agentId, mailbox: { id, sendLimit, sendWindowSeconds, allowlist } })
    .from(mailAssignments)
    .innerJoin(mailAccounts, and(eq(mailAccounts.organizationId, organizationId), eq(id, mailAssignments.accountId)))
    .where(
      and(eq(mailAssignments.organizationId, organizationId), agentIds && among(mailAssignments.agentId, agentIds)),
    );
  return new Map(rows.map(({ agentId, mailbox }) => [agentId, mailbox]));
}
