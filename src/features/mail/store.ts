import { and, eq, getTableColumns } from 'drizzle-orm';
import type { Db } from '../../db/database.ts';
import { type MailAccount, mailAccounts, mailAssignments } from './tables.ts';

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
