import type { ImapFlow } from 'imapflow';
import { z } from 'zod';
import { present } from '../../../common/maps.ts';
import { displayName, text } from '../../../common/validate.ts';
import { readClock } from '../../../db/logs.ts';
import { accountDraw, REPLY, SEND } from '../../../engine/gates/mail.ts';
import { type Meter, standing } from '../../../engine/meter.ts';
import { authorizedDocuments, referencesTo } from '../../documents/store.ts';
import { withImap } from '../../mail/connect.ts';
import { messageRef } from '../../mail/messages.ts';
import { type MailCall, mailTool } from '../../mail/service/tool.ts';
import { readMeters } from '../../meters/store.ts';
import { addresses, settleRecipients } from '../addresses.ts';
import { fileIn } from '../copies.ts';
import { compose, type Message } from '../message.ts';
import { MAX_SUBJECT, replyFields } from '../original.ts';
import { markRepeat, readerOf, refuseOtherAccount, send } from './send.ts';

const body = {
  text: text(200_000).describe('The message, as plain text.'),
  documents: z.array(displayName).max(10).default([]).describe('Attachments, by their names in mail__list_documents.'),
};

/** Strict, so that nothing that the server works out can be supplied. */
const letter = z.strictObject({
  to: addresses.default([]).describe('Plain addresses, one an item.'),
  cc: addresses.default([]),
  bcc: addresses.default([]),
  subject: text(MAX_SUBJECT).regex(/^[^\p{Cc}\u2028\u2029]*$/u, 'must be one line'),
  ...body,
});

const answer = z.strictObject({
  ...messageRef.shape,
  replyAll: z.boolean().default(false).describe('Also to everyone in its To and Cc.'),
  ...body,
});

type Content = Pick<Message, 'to' | 'cc' | 'subject' | 'text'> & Partial<Message> & { documents: string[] };

async function resolve({ documents, ...content }: Content, { ctx, account }: Pick<MailCall, 'ctx' | 'account'>) {
  return {
    ...content,
    ...settleRecipients(content),
    accountId: account.id,
    from: account.address,
    attachments: await referencesTo(readerOf(ctx), documents),
  };
}

const sendNew = mailTool(SEND, letter, {
  prepare: async (input, call) => markRepeat(call.ctx, await resolve(input, call)),
  run: send,
});

const reply = mailTool(REPLY, answer, {
  async prepare({ text, documents, replyAll, ...place }, call) {
    const { ctx, account, signal } = call;
    const fields = await withImap(ctx, account, (imap) => replyFields(imap, place, account.address, replyAll), signal);
    return markRepeat(ctx, await resolve({ ...fields, text, documents }, call));
  },
  run: send,
});

const saveDraft = mailTool('mail__save_draft', letter.omit({ bcc: true }), {
  prepare: resolve,
  async run(message: Message, call: MailCall) {
    refuseOtherAccount(message, call);
    const { ctx, account, signal } = call;
    // No budget bounds drafts, so only those that have a connection hold their attachments.
    const file = async (imap: ImapFlow) => fileIn(imap, 'Drafts', (await compose(readerOf(ctx), message)).raw);
    return withImap(ctx, account, file, signal);
  },
});

const listDocuments = mailTool('mail__list_documents', z.strictObject({}), {
  run: async (_: object, { ctx }: MailCall) => ({ documents: await authorizedDocuments(readerOf(ctx)) }),
});

const budget = mailTool('mail__budget', z.strictObject({}), {
  async run(_: object, { ctx, account }: MailCall) {
    const draw = accountDraw(account, 1);
    const meters = new Map<string, Meter>();
    const now = await readClock(ctx.db);
    await readMeters(ctx.db, account.organizationId, meters, [draw], now);
    const left = standing(present(meters.get(draw.meter)), draw, now);
    return { limit: draw.max, windowSeconds: draw.windowSeconds, ...left, allowlist: account.allowlist };
  },
});

export const SENDING_TOOLS = [sendNew, reply, saveDraft, listDocuments, budget];
