import type { ImapFlow } from 'imapflow';
import { z } from 'zod';
import { text, wholeNumber } from '../../../common/validate.ts';
import { withImap } from '../connect.ts';
import { folderName, readFolders } from '../folders.ts';
import { BY_UID, findUids, imapNumber, markMessage, messageRef, moveMessage, openMessage } from '../messages.ts';
import { contentOf, SUMMARY, summaryOf } from '../reading.ts';
import { type MailCall, mailTool } from './tool.ts';

const MAX_FOLDERS = 1000;

export const phrase = text(200)
  .trim()
  .min(1, 'must not be empty')
  .regex(/^\P{Cc}*$/u, 'must not contain control characters');

export const mayTrash = ({ ctx }: MailCall) => ctx.trashAllowedIn.has(ctx.caller.organizationId);

const onImap = <Input>(work: (imap: ImapFlow, input: Input, call: MailCall) => Promise<object>) => ({
  run: (input: Input, call: MailCall) =>
    withImap(call.ctx, call.account, (imap) => work(imap, input, call), call.signal),
});

const listFolders = mailTool(
  'mail__list_folders',
  z.strictObject({}),
  onImap(async (imap, _, call) => {
    const { usable, isTrash } = await readFolders(imap);
    return {
      address: call.account.address,
      delimiter: usable[0]?.delimiter,
      truncated: usable.length > MAX_FOLDERS,
      folders: usable
        .slice(0, MAX_FOLDERS)
        .map(({ path, specialUse }) => ({ path, specialUse, acceptsMoves: mayTrash(call) || !isTrash(path) })),
    };
  }),
);

const searchInput = z.strictObject({
  folder: folderName.default('INBOX'),
  from: phrase.optional(),
  to: phrase.optional(),
  subject: phrase.optional(),
  text: phrase.optional().describe('Anywhere in the headers or the body.'),
  read: z.boolean().optional(),
  flagged: z.boolean().optional(),
  since: z.iso.date().optional().describe('Received on this day or later.'),
  before: z.iso.date().optional().describe('Received before this day.'),
  limit: wholeNumber(1, 100).default(20),
  beforeUid: imapNumber.optional().describe("For the next page: the last answer's nextBeforeUid."),
});

const search = mailTool(
  'mail__search',
  searchInput,
  onImap(async (imap, { folder, limit, beforeUid = Infinity, read, ...criteria }: z.infer<typeof searchInput>) => {
    const { path, uidValidity } = await imap.mailboxOpen(folder, { readOnly: true });
    const all = await findUids(imap, { all: true, ...criteria, ...(read !== undefined && { seen: read }) });
    const rest = all.filter((uid) => uid < beforeUid);
    const page = rest.slice(-limit);
    const messages = page.length > 0 ? await imap.fetchAll(page.join(), SUMMARY, BY_UID) : [];
    return {
      folder: path,
      uidValidity: Number(uidValidity),
      total: all.length,
      nextBeforeUid: rest.length > limit ? page[0] : null,
      messages: messages
        // A server may slip in news of other messages' flags.
        .filter(({ envelope }) => envelope)
        .sort((a, b) => b.uid - a.uid)
        .map(summaryOf),
    };
  }),
);

const readInput = messageRef.extend({ maxCharacters: wholeNumber(1, 100_000).default(20_000) }).strict();

const read = mailTool(
  'mail__read',
  readInput,
  onImap(async (imap, input: z.infer<typeof readInput>) =>
    contentOf(imap, await openMessage(imap, input, { ...SUMMARY, bodyStructure: true }), input.maxCharacters),
  ),
);

const markInput = messageRef
  .extend({ read: z.boolean().optional(), flagged: z.boolean().optional() })
  .strict()
  .refine(({ read, flagged }) => (read ?? flagged) !== undefined, 'must have read or flagged');

const mark = mailTool(
  'mail__mark',
  markInput,
  onImap((imap, input: z.infer<typeof markInput>) => markMessage(imap, input, input)),
);

const moveInput = messageRef.extend({ destination: folderName.describe('A path from mail__list_folders.') }).strict();

const move = mailTool(
  'mail__move',
  moveInput,
  onImap(async (imap, input: z.infer<typeof moveInput>, call) =>
    moveMessage(imap, input, (await readFolders(imap)).destination(input.destination, mayTrash(call))),
  ),
);

const createFolder = mailTool(
  'mail__create_folder',
  z.strictObject({ path: folderName.describe('Levels are parted by the delimiter from mail__list_folders.') }),
  onImap(async (imap, { path }: { path: string }, call) => (await readFolders(imap)).create(path, mayTrash(call))),
);

export const MAILBOX_TOOLS = [listFolders, search, read, mark, move, createFolder];
