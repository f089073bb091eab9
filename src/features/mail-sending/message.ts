import MailComposer from 'nodemailer/lib/mail-composer';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import { sha256 } from '../../common/hash.ts';
import { canonicalArguments } from '../../engine/arguments.ts';
import { contentsOf, type Reference } from '../documents/store.ts';

/** All that decides what a message says and who gets it. The gate sees this, and an approval binds it. */
export type Message = {
  accountId: string;
  from: string;
  to: string[];
  cc: string[];
  bcc: string[];
  /** The three lists as one, for flow rules. */
  recipients: string[];
  subject: string;
  text: string;
  attachments: Reference[];
  inReplyTo?: string | undefined;
  references?: string[];
  /** The attempt that has dealt with this message already. */
  repeats?: string;
};

export function fingerprintOf({ to, cc, bcc, recipients: _, ...rest }: Message) {
  return sha256(canonicalArguments({ ...rest, lists: [to, cc, bcc].map((list) => list.toSorted()) }).json);
}

/** The message's bytes. Bcc is not passed on, so no header can hold it. */
export async function compose(reader: Parameters<typeof contentsOf>[0], message: Message) {
  const { from, to, cc, subject, text, inReplyTo, references } = message;
  const attachments = (await contentsOf(reader, message.attachments)).map(({ name, mediaType, content }) => ({
    filename: name,
    contentType: mediaType,
    contentDisposition: 'attachment',
    contentTransferEncoding: 'base64',
    content,
  }));
  const root = new MailComposer({
    ...{ from, to, cc, inReplyTo, references, attachments },
    // Left as it is, a mail program would decode it, and show words that no rule or approver saw.
    subject: subject.includes('=?') ? encodeWord(subject, 'B', 52) : subject,
    text: text.replace(/\r\n?/g, '\n'),
    newline: '\r\n',
    disableFileAccess: true,
    disableUrlAccess: true,
  }).compile();
  return { messageId: root.messageId(), raw: await root.build() };
}
