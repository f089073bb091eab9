import { text as readText } from 'node:stream/consumers';
import type { FetchMessageObject, ImapFlow, MessageAddressObject, MessageStructureObject } from 'imapflow';
import { refusalTo } from './folders.ts';
import { htmlToText } from './html.ts';
import { BY_UID, marksOf } from './messages.ts';

const MAX_TEXT_BYTES = 256 * 1024;
const MAX_TEXT_PARTS = 20;
const MAX_LISTED = 50;

export const SUMMARY = { uid: true, envelope: true, flags: true, size: true, internalDate: true };

const short = (value = '') => value.slice(0, 300).toWellFormed();

const people = (list: MessageAddressObject[] = []) =>
  list.slice(0, MAX_LISTED).map(({ name, address }) => ({ name: short(name), address: short(address) }));

export const summaryOf = ({ uid, envelope, flags, size, internalDate }: FetchMessageObject) => ({
  uid,
  receivedAt: internalDate,
  from: people(envelope?.from)[0] ?? null,
  subject: short(envelope?.subject),
  ...marksOf(flags),
  size,
});

type Part = MessageStructureObject;

/** An attached message counts as one part. */
const leaves = (part: Part): Part[] =>
  part.type.startsWith('multipart/') ? (part.childNodes ?? []).flatMap(leaves) : [part];

const isText = ({ type, disposition }: Part) => /^text\/(plain|html)$/.test(type) && disposition !== 'attachment';
const nameOf = ({ dispositionParameters, parameters }: Part) => dispositionParameters?.filename ?? parameters?.name;
const plainFirst = (a: Part, b: Part) => Number(b.type === 'text/plain') - Number(a.type === 'text/plain');

/** What a mail program shows: every inline text in order, and one of each set of alternatives. */
async function bodyOf(imap: ImapFlow, uid: number, root: Part) {
  const left = { bytes: MAX_TEXT_BYTES, parts: MAX_TEXT_PARTS };
  const texts: string[] = [];
  let cut = false;

  async function download({ part = '1', type }: Part) {
    const { content } = await imap.download(`${uid}`, part, { ...BY_UID, maxBytes: left.bytes });
    if (!content) throw refusalTo(imap, "give the message's text");
    const source = await readText(content);
    left.bytes -= Buffer.byteLength(source);
    const shown = type === 'text/html' ? htmlToText(source) : { text: source, cut: false };
    cut ||= shown.cut || left.bytes <= 0;
    if (shown.text.trim()) texts.push(shown.text);
  }

  async function visit(part: Part) {
    if (isText(part) && part.size !== 0) {
      cut ||= left.parts-- === 0;
      if (!cut) await download(part);
    } else if (part.type.startsWith('multipart/')) {
      const [children, before] = [part.childNodes ?? [], texts.length];
      const either = part.type === 'multipart/alternative';
      for (const child of either ? children.toSorted(plainFirst) : children) {
        if (!either || texts.length === before) await visit(child);
      }
    }
  }

  await visit(root);
  return { text: texts.join('\n\n'), cut };
}

/** Downloads only the start of the text, however large the message. It needs SUMMARY and the body structure. */
export async function contentOf(imap: ImapFlow, message: FetchMessageObject, maxCharacters: number) {
  const { uid, envelope, bodyStructure } = message;
  if (!bodyStructure) throw refusalTo(imap, "give the message's parts");
  const body = await bodyOf(imap, uid, bodyStructure);
  return {
    ...summaryOf(message),
    to: people(envelope?.to),
    cc: people(envelope?.cc),
    replyTo: people(envelope?.replyTo),
    attachments: leaves(bodyStructure)
      .filter((part) => !isText(part) || nameOf(part))
      .slice(0, MAX_LISTED)
      .map((part) => ({ name: short(nameOf(part)), type: short(part.type), size: part.size })),
    truncated: body.cut || body.text.length > maxCharacters,
    text: body.text.slice(0, maxCharacters).toWellFormed(),
  };
}
