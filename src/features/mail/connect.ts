import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import { ApiError } from '../../common/errors.ts';
import { loginOf, type MailServices, TIMEOUT_MS } from './login.ts';
import type { MailAccount } from './tables.ts';

const TIMEOUTS = { connectionTimeout: TIMEOUT_MS, greetingTimeout: TIMEOUT_MS, socketTimeout: 45_000 };
const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;

type ImapError = Error & { responseStatus?: string; responseText?: string; authenticationFailed?: boolean };

const trust = ({ caCertificate }: MailAccount) => ({
  rejectUnauthorized: true,
  ...(caCertificate && { ca: caCertificate }),
});

function unreachable(error: ImapError, signal?: AbortSignal): never {
  if (signal?.aborted) throw new ApiError('UNAVAILABLE', `${signal.reason.message} The call has not run.`);
  if (error instanceof ApiError) throw error;
  // A server's own words may repeat the secret.
  const why = error.authenticationFailed ? 'it refused the user or the secret' : error.message.slice(0, 200);
  throw new ApiError('UNAVAILABLE', `Cannot sign in to the IMAP server: ${why}.`);
}

/**
 * Runs `work` on a connection of its own. A failure to sign in and a command's refusal become ApiErrors.
 * `work` must not call `mailboxClose`, whose CLOSE expunges; dropping the connection does not.
 */
export async function withImap<T>(
  ctx: MailServices,
  account: MailAccount,
  work: (imap: ImapFlow) => Promise<T>,
  signal?: AbortSignal,
) {
  const { host, port, tls, user } = account.imap;
  const guard = ctx.outbound.for(account.organizationId).guard(host, port);
  const imap = new ImapFlow({
    host,
    port,
    ...(tls === 'IMPLICIT' ? { secure: true } : { secure: false, doSTARTTLS: true }),
    // These reach the plain socket too.
    tls: { ...trust(account), ...guard },
    auth: { user, ...(await loginOf(ctx, account)) },
    ...TIMEOUTS,
    maxLineLength: MAX_RESPONSE_BYTES,
    maxLiteralSize: MAX_RESPONSE_BYTES,
    logger: false,
    disableAutoIdle: true,
    disableCompression: true,
  });
  // The command under way fails too.
  imap.on('error', () => {});
  const close = () => imap.close();
  signal?.throwIfAborted();
  signal?.addEventListener('abort', close);
  try {
    await imap.connect().catch((error) => unreachable(error, signal));
    return await work(imap);
  } catch (error) {
    const { responseStatus, responseText = '' } = error as ImapError;
    throw responseStatus ? new ApiError('CONFLICT', `The IMAP server refused: ${responseText.slice(0, 200)}`) : error;
  } finally {
    signal?.removeEventListener('abort', close);
    close();
  }
}

/** Connects anew for each message. A refusal by the outbound guard reaches the sender as an ApiError. */
export async function smtpTransport(ctx: MailServices, account: MailAccount, signal?: AbortSignal) {
  const { host, port, tls, user } = account.smtp;
  const login = await loginOf(ctx, account);
  return createTransport({
    host,
    port,
    secure: tls === 'IMPLICIT',
    requireTLS: true,
    tls: trust(account),
    auth: login.accessToken ? { type: 'OAuth2', user, accessToken: login.accessToken } : { user, pass: login.pass },
    ...TIMEOUTS,
    disableFileAccess: true,
    disableUrlAccess: true,
    getSocket(_, done) {
      ctx.outbound
        .for(account.organizationId)
        .connect(host, port, signal)
        .then((connection) => done(null, { connection }), done);
    },
  });
}
