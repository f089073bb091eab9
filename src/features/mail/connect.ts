import { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';
import { ApiError } from '../../common/errors.ts';
import { loginOf, type MailServices, TIMEOUT_MS } from './login.ts';
import { inTurn } from './queue.ts';
import type { MailAccount } from './tables.ts';

const TIMEOUTS = { connectionTimeout: TIMEOUT_MS, greetingTimeout: TIMEOUT_MS, socketTimeout: 45_000 };
const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;

type ImapError = Error & {
  responseStatus?: string;
  responseText?: string;
  serverResponseCode?: string;
  authenticationFailed?: boolean;
};

type Work<T> = (imap: ImapFlow) => Promise<T>;

const trust = ({ caCertificate }: MailAccount) => ({
  rejectUnauthorized: true,
  ...(caCertificate && { ca: caCertificate }),
});

/** A server's own words are left out, since they may repeat the secret. */
function whyNot({ serverResponseCode = '', authenticationFailed, message }: ImapError) {
  if (/^(UNAVAILABLE|LIMIT)$/.test(serverResponseCode)) return 'it is unavailable, or has too many connections';
  return authenticationFailed ? 'it refused the user or the secret' : message.slice(0, 200);
}

function unreachable(error: ImapError, signal?: AbortSignal): never {
  if (signal?.aborted) throw new ApiError('UNAVAILABLE', `${signal.reason.message} The call has not run.`);
  if (error instanceof ApiError) throw error;
  throw new ApiError('UNAVAILABLE', `Cannot sign in to the IMAP server: ${whyNot(error)}.`);
}

async function onConnection<T>(ctx: MailServices, account: MailAccount, work: Work<T>, signal?: AbortSignal) {
  const { host, port, tls, user } = account.imap;
  const guard = ctx.outbound.for(account.organizationId).guard(host, port);
  const imap = new ImapFlow({
    host,
    port,
    ...(tls === 'IMPLICIT' ? { secure: true } : { secure: false, doSTARTTLS: true }),
    // These reach the plain socket too.
    tls: { ...trust(account), ...guard },
    auth: { user, ...(await loginOf(ctx, account, signal)) },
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

/**
 * Runs `work` on a connection of its own. A failure to sign in and a command's refusal become ApiErrors.
 * `work` must not call `mailboxClose`, whose CLOSE expunges; dropping the connection does not.
 */
export const withImap = <T>(ctx: MailServices, account: MailAccount, work: Work<T>, signal?: AbortSignal) =>
  inTurn(account.id, () => onConnection(ctx, account, work, signal), signal);

/** Connects anew for each message. A refusal by the outbound guard reaches the sender as an ApiError. */
export async function smtpTransport(ctx: MailServices, account: MailAccount, signal?: AbortSignal) {
  const { host, port, tls, user } = account.smtp;
  const login = await loginOf(ctx, account, signal);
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
