import type { FetchQueryObject, ImapFlow } from 'imapflow';
import { z } from 'zod';
import { ApiError, notFound } from '../../common/errors.ts';
import { wholeNumber } from '../../common/validate.ts';
import { folderName, refusalTo } from './folders.ts';

export const BY_UID = { uid: true };

export const imapNumber = wholeNumber(1, 2 ** 32 - 1);

export const messageRef = z.object({
  folder: folderName.default('INBOX'),
  uid: imapNumber.describe('From mail__search.'),
  uidValidity: imapNumber.describe('From the same answer of mail__search.'),
});

type MessageRef = z.infer<typeof messageRef>;

/** Opens the message's folder and fetches it. IMAP answers OK to a command on a missing message, so all start here. */
export async function openMessage(imap: ImapFlow, ref: MessageRef, query: FetchQueryObject, readOnly = true) {
  const { uidValidity } = await imap.mailboxOpen(ref.folder, { readOnly });
  if (Number(uidValidity) !== ref.uidValidity) {
    throw new ApiError('CONFLICT', "This uidValidity is not the folder's, so the uid is stale. Search again.");
  }
  const message = await imap.fetchOne(`${ref.uid}`, { ...query, uid: true }, BY_UID);
  if (!message) throw notFound('message with the uid', `${ref.uid}`);
  return message;
}

const FLAGS = { read: '\\Seen', flagged: '\\Flagged' } as const;

export const marksOf = (flags = new Set<string>()) => ({
  read: flags.has(FLAGS.read),
  flagged: flags.has(FLAGS.flagged),
});

export async function markMessage(imap: ImapFlow, ref: MessageRef, wanted: { read?: boolean; flagged?: boolean }) {
  await openMessage(imap, ref, {}, false);
  const marks = (['read', 'flagged'] as const).filter((mark) => wanted[mark] !== undefined);
  for (const mark of marks) {
    await imap[wanted[mark] ? 'messageFlagsAdd' : 'messageFlagsRemove'](`${ref.uid}`, [FLAGS[mark]], BY_UID);
  }
  // A server may ignore a change and still answer OK.
  const after = await imap.fetchOne(`${ref.uid}`, { flags: true }, BY_UID);
  const now = after && marksOf(after.flags);
  if (!now || marks.some((mark) => now[mark] !== wanted[mark])) throw refusalTo(imap, 'mark the message');
  return now;
}

/** What MOVE does, in steps. The original goes only once the server has named its copy, and no other message with it. */
async function copyAndRemove(imap: ImapFlow, uid: number, path: string) {
  const copied = await imap.messageCopy(`${uid}`, path, BY_UID);
  if (!copied) return copied;
  if (copied.uidMap?.has(uid) && !(await imap.messageDelete(`${uid}`, BY_UID))) {
    await imap.messageFlagsRemove(`${uid}`, ['\\Deleted'], BY_UID);
  }
  return copied;
}

/** `path` has passed the folders' guard. */
export async function moveMessage(imap: ImapFlow, ref: MessageRef, path: string) {
  // Left to itself, imapflow would send a plain EXPUNGE to such a server.
  if (!imap.capabilities.has('MOVE') && !imap.capabilities.has('UIDPLUS')) {
    throw new ApiError('CONFLICT', 'This server has neither MOVE nor UIDPLUS, so a move could destroy other mail.');
  }
  const { uid } = await openMessage(imap, ref, {}, false);
  if (imap.mailbox && imap.mailbox.path === path)
    throw new ApiError('CONFLICT', 'The message is in that folder already.');
  const moved = await (imap.capabilities.has('MOVE')
    ? imap.messageMove(`${uid}`, path, BY_UID)
    : copyAndRemove(imap, uid, path));
  if (!moved) throw refusalTo(imap, 'move the message');
  const newUid = moved.uidMap?.get(uid);
  if (await imap.fetchOne(`${uid}`, { uid: true }, BY_UID)) throw new Error('The original is still there.');
  // Another client took it first.
  if (!newUid && imap.capabilities.has('UIDPLUS')) throw new Error('The server names no new message.');
  return { folder: path, uid: newUid ?? null, uidValidity: newUid ? Number(moved.uidValidity) : null };
}

export async function findUids(imap: ImapFlow, query: Parameters<ImapFlow['search']>[0]) {
  const uids = await imap.search(query, BY_UID);
  if (!Array.isArray(uids)) throw refusalTo(imap, 'search');
  return uids.sort((a, b) => a - b);
}
