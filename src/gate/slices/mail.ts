import { and, eq } from 'drizzle-orm';
import { among } from '../../db/columns.ts';
import { sendsMail } from '../../engine/gates/mail.ts';
import { mailAccounts, mailAssignments } from '../../features/mail/tables.ts';
import { lacking, type Slice } from '../memory.ts';

export const mailSlice: Slice = {
  forget(memory, { type }) {
    if (type.startsWith('MAIL_ACCOUNT_')) memory.mailboxes.clear();
  },

  async load(db, { organizationId, mailboxes }, needs) {
    const senders = needs.filter(({ tool }) => sendsMail(tool));
    const ids = lacking(senders, 'agentId', mailboxes);
    if (ids.length === 0) return;
    const { id, sendLimit, sendWindowSeconds, allowlist } = mailAccounts;
    const rows = await db
      .select({ agentId: mailAssignments.agentId, mailbox: { id, sendLimit, sendWindowSeconds, allowlist } })
      .from(mailAssignments)
      .innerJoin(mailAccounts, and(eq(mailAccounts.organizationId, organizationId), eq(id, mailAssignments.accountId)))
      .where(and(eq(mailAssignments.organizationId, organizationId), among(mailAssignments.agentId, ids)));
    for (const agentId of ids) mailboxes.set(agentId, null);
    for (const { agentId, mailbox } of rows) mailboxes.set(agentId, mailbox);
  },
};
