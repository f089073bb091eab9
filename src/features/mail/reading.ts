import { text as readText } from 'node:stream/consumers';
import { compile } from 'html-to-text';
import type { FetchMessageObject, ImapFlow, MessageAddressObject, MessageStructureObject } from 'imapflow';
import { refusalTo } from './folders.ts';
import { BY_UID, marksOf } from './messages.ts';

const MAX_PART_BYTES = 256 * 1024;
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

const htmlToText = compile({
  wordwrap: false,
  limits: { maxDepth: 200 },
  selectors: [{ selector: 'img', format: 'skip' }],
});

/** An attached message counts as one part. */
const leaves = (part: MessageStructureObject): MessageStructureObject[] =>
  part.type.startsWith('multipart/') ? (part.childNodes ?? []).flatMap(leaves) : [part];

async function textOf(imap: ImapFlow, uid: number, { part = '1', type }: MessageStructureObject) {
  const { content } = await imap.download(`${uid}`, part, { ...BY_UID, maxBytes: MAX_PART_BYTES });
  if (!content) throw refusalTo(imap, "give the message's text");
  const source = await readText(content);
  return { text: type === 'text/html' ? htmlToText(source) : source, cut: Buffer.byteLength(source) >= MAX_PART_BYTES };
}

/** Downloads only the start of the text, however large the message. It needs SUMMARY and the body structure. */
export async function contentOf(imap: ImapFlow, message: FetchMessageObject, maxCharacters: number) {
  const { uid, envelope, bodyStructure } = message;
  const parts = bodyStructure ? leaves(bodyStructure) : [];
  const inline = (type: string) => parts.find((part) => part.type === type && part.disposition !== 'attachment');
  const bodies = [inline('text/plain'), inline('text/html')].filter((part) => part !== undefined);
  let body = { text: '', cut: false };
  for (const part of bodies) if (part.size !== 0 && !body.text.trim()) body = await textOf(imap, uid, part);
  return {
    ...summaryOf(message),
    to: people(envelope?.to),
    cc: people(envelope?.cc),
    replyTo: people(envelope?.replyTo),
    attachments: parts
      .filter((part) => !bodies.includes(part))
      .slice(0, MAX_LISTED)
      .map(({ dispositionParameters, parameters, type, size }) => ({
        name: short(dispositionParameters?.filename ?? parameters?.name),
        type: short(type),
        size,
      })),
    truncated: body.cut || body.text.length > maxCharacters,
    text: body.text.slice(0, maxCharacters).toWellFormed(),
  };
}
