import { createTransport } from 'nodemailer';
import type { Egress } from '../../../common/outbound.ts';
import type { Delivery } from '../tables.ts';
import { details, headline } from './text.ts';

export type SmtpSecurity = 'TLS' | 'STARTTLS' | 'NONE';

export interface EmailTarget {
  kind: 'EMAIL';
  host: string;
  port: number;
  security: SmtpSecurity;
  username?: string;
  password?: string;
  from: string;
  to: string[];
}

/** A mail server's own words are left out, since they can repeat what it was sent. */
function withoutReply(error: Error & { response?: string; responseCode?: number; command?: string }): never {
  if (!error.response) throw error;
  throw new Error(
    `The mail server answered ${error.command} with ${error.responseCode ?? 'something other than SMTP'}.`,
  );
}

export async function sendEmail(egress: Egress, target: EmailTarget, delivery: Delivery, signal: AbortSignal) {
  const { host, port, security, username, password, from, to } = target;
  const { id, notice, createdAt } = delivery;
  const transport = createTransport({
    host,
    port,
    getSocket: (_, done) => egress.connect(host, port, signal).then((connection) => done(null, { connection }), done),
    secure: security === 'TLS',
    requireTLS: security === 'STARTTLS',
    ignoreTLS: security === 'NONE',
    tls: { rejectUnauthorized: true },
    auth: username ? { user: username, pass: password } : undefined,
  });
  const message = {
    envelope: { from, to },
    from,
    to,
    // The same on every attempt, so that a mailbox can drop a repeat.
    messageId: `<${id}@${from.split('@')[1]}>`,
    date: createdAt,
    subject: headline(notice),
    headers: { 'auto-submitted': 'auto-generated' },
    text: `${notice.title}.\n\n${details(notice)}\n`,
    signal,
  };
  await transport.sendMail(message).catch(withoutReply);
}
