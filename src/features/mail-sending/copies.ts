import type { ImapFlow } from 'imapflow';
import { ApiError } from '../../common/errors.ts';

const FLAGS = { Sent: ['\\Seen'], Drafts: ['\\Seen', '\\Draft'] };

/** Files a message in the server's folder for that use, which is made if there is none. */
export async function fileIn(imap: ImapFlow, use: keyof typeof FLAGS, raw: Buffer) {
  const known = (await imap.list()).find(({ specialUse }) => specialUse === `\\${use}`);
  const { path } = known ?? (await imap.mailboxCreate(use));
  const filed = await imap.append(path, raw, FLAGS[use]);
  if (!filed) throw new ApiError('CONFLICT', `The IMAP server did not take the message into ${use}.`);
  return { folder: path, uidValidity: filed.uidValidity && Number(filed.uidValidity), uid: filed.uid };
}
