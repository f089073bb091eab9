import { sendsMail } from '../../engine/gates/mail.ts';
import { readMailboxes } from '../../features/mail/store.ts';
import { lacking, type Slice } from '../memory.ts';

export const mailSlice: Slice = {
  forget(memory, { type }) {
    if (type.startsWith('MAIL_ACCOUNT_')) memory.mailboxes.clear();
  },

  async load(db, { organizationId, mailboxes }, needs) {
    const senders = needs.filter(({ tool }) => sendsMail(tool));
    const ids = lacking(senders, 'agentId', mailboxes);
    if (ids.length === 0) return;
    const found = await readMailboxes(db, organizationId, ids);
    for (const agentId of ids) mailboxes.set(agentId, found.get(agentId) ?? null);
  },
};
