import { Readable } from 'node:stream';
import { maskText } from '../../common/secrets.ts';
import { smtpTransport } from '../mail/connect.ts';
import type { MailServices } from '../mail/login.ts';
import type { MailAccount } from '../mail/tables.ts';
import type { Delivery } from './tables.ts';

type SmtpError = Error & { code?: string; responseCode?: number };

const detailOf = async (text: string) =>
  (await maskText(text))
    .replace(/\p{Cc}+/gu, ' ')
    .slice(0, 300)
    .toWellFormed();

/** The server said no to the envelope or to the message, as opposed to falling silent. */
const isRefusal = ({ code, responseCode = 0 }: SmtpError) =>
  code === 'EENVELOPE' || (code === 'EMESSAGE' && responseCode >= 400);

/** One try. It fails only if the message certainly did not leave. */
export async function deliver(
  services: MailServices,
  account: MailAccount,
  recipients: string[],
  raw: Buffer,
  signal: AbortSignal,
): Promise<Delivery> {
  let begun = false;
  // It is read only once the server has been reached and signed in to.
  const source = new Readable({
    read() {
      begun = true;
      this.push(raw);
      this.push(null);
    },
  });
  try {
    const transport = await smtpTransport(services, account, signal);
    const sent = await transport.sendMail({ envelope: { from: account.address, to: recipients }, raw: source, signal });
    const { accepted, rejected, response = '' } = sent;
    return { status: 'SENT', accepted, rejected, detail: await detailOf(response) };
  } catch (thrown) {
    const error = thrown as SmtpError;
    const refused = isRefusal(error);
    return {
      status: refused || !begun ? 'FAILED' : 'UNKNOWN',
      accepted: [],
      rejected: refused ? recipients : [],
      // A server's own words may repeat the secret.
      detail:
        error.code === 'EAUTH' ? 'The SMTP server refused the user or the secret.' : await detailOf(error.message),
    };
  }
}
