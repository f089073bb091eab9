import type { ImapFlow } from 'imapflow';
import { readFolders, refusalTo } from '../mail/folders.ts';

const FLAGS = { Sent: ['\\Seen'], Drafts: ['\\Seen', '\\Draft'] };

/** Files a message in the server's folder for that use, which is made if there is none. */
export async function fileIn(imap: ImapFlow, use: keyof typeof FLAGS, raw: Buffer) {
  const { usable, isTrash } = await readFolders(imap);
  const known = usable.find(({ specialUse, path }) => specialUse === `\\${use}` && !isTrash(path));
  const { path } = known ?? (await imap.mailboxCreate(use));
  const filed = await imap.append(path, raw, FLAGS[use]);
  if (!filed) throw refusalTo(imap, `take the message into ${use}`);
  return { folder: path, uidValidity: filed.uidValidity && Number(filed.uidValidity), uid: filed.uid };
}
