import type { ImapFlow } from 'imapflow';
import PostalMime, { type Address, addressParser } from 'postal-mime';
import { ApiError } from '../../common/errors.ts';
import { openMessage } from '../mail/messages.ts';
import { isAddress } from './addresses.ts';

const HEADERS = ['from', 'reply-to', 'to', 'cc', 'subject', 'message-id', 'references'];
const MESSAGE_ID = /^<[!-;=?-~]{1,250}>$/;
const MAX_REFERENCES = 20;
const MAX_HEADER_BYTES = 256 * 1024;

export const MAX_SUBJECT = 500;

type Place = Parameters<typeof openMessage>[1];

async function readHeaders(imap: ImapFlow, place: Place) {
  const { headers = Buffer.alloc(0) } = await openMessage(imap, place, { headers: HEADERS });
  if (headers.length > MAX_HEADER_BYTES) throw new ApiError('TOO_LARGE', "The message's headers are too long.");
  return PostalMime.parse(headers);
}

/** Groups count as their members. Leaving somebody out silently would be worse than refusing. */
function plainAddresses(list: readonly Address[]) {
  const all = list.flatMap((entry) => entry.group ?? [entry]).map(({ address }) => address ?? '');
  if (all.every(isAddress)) return all;
  throw new ApiError('BAD_USER_INPUT', 'An address in that message is not plain. Name the recipients with mail__send.');
}

/** What a reply takes from the message that it answers, whose headers anybody could have written. */
export async function replyFields(imap: ImapFlow, place: Place, self: string, toAll: boolean) {
  const original = await readHeaders(imap, place);
  const listed = (name: string) =>
    plainAddresses(original.headers.filter(({ key }) => key === name).flatMap(({ value }) => addressParser(value)));
  const others = (list: string[]) => list.filter((address) => address.toLowerCase() !== self.toLowerCase());

  const replyTo = listed('reply-to');
  const authors = others(replyTo.length > 0 ? replyTo : listed('from'));
  const subject = (original.subject ?? '').replace(/[\p{Cc}\s]+/gu, ' ').trim();
  const inReplyTo = [original.messageId ?? ''].find((id) => MESSAGE_ID.test(id));
  const earlier = (original.references ?? '').split(/\s+/).filter((id) => MESSAGE_ID.test(id));
  return {
    // An answer to the account's own message goes to those who got it.
    to: authors.length > 0 ? authors : others(listed('to')),
    cc: toAll ? others([...listed('to'), ...listed('cc')]) : [],
    subject: (/^re:/i.test(subject) ? subject : `Re: ${subject}`).slice(0, MAX_SUBJECT).toWellFormed(),
    inReplyTo,
    references: (inReplyTo ? [...earlier, inReplyTo] : earlier).slice(-MAX_REFERENCES),
  };
}
