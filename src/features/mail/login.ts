import { setTimeout as sleep } from 'node:timers/promises';
import { and, eq } from 'drizzle-orm';
import { z } from 'zod';
import { ApiError } from '../../common/errors.ts';
import type { Outbound } from '../../common/outbound.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Vault } from '../credentials/vault.ts';
import { accountAt } from './store.ts';
import { type MailAccount, mailAccounts } from './tables.ts';

export interface MailServices {
  db: Db;
  ledger: Ledger;
  outbound: Outbound;
  vault: Vault;
}

interface OAuth {
  tokenUrl: string;
  clientId: string;
  clientSecret?: string | undefined;
  refreshToken: string;
  access?: { token: string; renewAt: number };
  /** Until then, one call has the refresh token to itself. */
  leasedUntil?: number;
}

export type Secret = { password: string } | OAuth;

export const TIMEOUT_MS = 15_000;
const LEASE_MS = 2 * TIMEOUT_MS;
const POLL_MS = 100;
const MAX_ANSWER_BYTES = 65_536;

/** The revision of an account that is being tried before it is saved. */
export const UNSAVED = 0;

const grant = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  refresh_token: z.string().min(1).optional(),
  expires_in: z.coerce.number().default(300),
});

export const sealSecret = (vault: Vault, organizationId: string, id: string, secret: Secret) =>
  vault.seal(organizationId, id, JSON.stringify(secret));

async function renew({ outbound }: MailServices, organizationId: string, oauth: OAuth) {
  const body = new URLSearchParams({
    grant_type: 'refresh_token',
    refresh_token: oauth.refreshToken,
    client_id: oauth.clientId,
    ...(oauth.clientSecret && { client_secret: oauth.clientSecret }),
  });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await outbound.for(organizationId).fetch(oauth.tokenUrl, { method: 'POST', body, signal });
  let answer = Buffer.alloc(0);
  for await (const chunk of response.body ?? []) {
    answer = Buffer.concat([answer, chunk]);
    if (answer.length > MAX_ANSWER_BYTES) throw new Error('Its answer is too long');
  }
  if (!response.ok) throw new Error(`It answered with status ${response.status}`);
  try {
    return grant.parse(JSON.parse(answer.toString()));
  } catch {
    throw new Error('Its answer holds no access token');
  }
}

/** Puts the secret into `account`, and stores it unless the stored one has changed meanwhile. */
async function replaceSecret({ ledger, vault }: MailServices, account: MailAccount, secret: Secret) {
  const { organizationId, id, revision } = account;
  const sealed = sealSecret(vault, organizationId, id, secret);
  if (revision !== UNSAVED) {
    const unchanged = and(accountAt(account), eq(mailAccounts.sealed, account.sealed));
    const changed = await ledger.write(organizationId, async (tx) =>
      tx.db.update(mailAccounts).set({ sealed }).where(unchanged).returning({ id: mailAccounts.id }),
    );
    if (changed.length === 0) return false;
  }
  account.sealed = sealed;
  return true;
}

/** Ends the lease, whatever the provider says. */
async function renewLeased(services: MailServices, account: MailAccount, oauth: OAuth) {
  const granted = await renew(services, account.organizationId, oauth).catch(async (error: Error) => {
    await replaceSecret(services, account, oauth);
    if (error.cause instanceof ApiError) throw error.cause;
    throw new ApiError('UNAVAILABLE', `The OAuth server gave no access token. ${error.message}.`);
  });
  await replaceSecret(services, account, {
    ...oauth,
    refreshToken: granted.refresh_token ?? oauth.refreshToken,
    access: { token: granted.access_token, renewAt: Date.now() + (granted.expires_in - 60) * 1000 },
  });
  return granted.access_token;
}

/** The secret of another revision may be meant for another server. */
async function storedSecret({ db }: MailServices, account: MailAccount) {
  const same = and(accountAt(account), eq(mailAccounts.revision, account.revision));
  const [stored] = await db.select({ sealed: mailAccounts.sealed }).from(mailAccounts).where(same);
  if (!stored) throw new ApiError('CONFLICT', 'The mail account was changed meanwhile. Try again.');
  return stored.sealed;
}

/**
 * What to sign in with. One call on any node renews the tokens while the others wait, since a provider may revoke
 * the whole grant when it sees a refresh token twice.
 */
export async function loginOf(services: MailServices, account: MailAccount, signal?: AbortSignal) {
  const deadline = Date.now() + LEASE_MS + TIMEOUT_MS;
  while (Date.now() < deadline && !signal?.aborted) {
    const secret: Secret = JSON.parse(services.vault.open(account.organizationId, account.id, account.sealed));
    if ('password' in secret) return { pass: secret.password };
    const { leasedUntil = 0, ...oauth } = secret;
    const now = Date.now();
    if (oauth.access && oauth.access.renewAt > now) return { accessToken: oauth.access.token };
    if (leasedUntil < now && (await replaceSecret(services, account, { ...oauth, leasedUntil: now + LEASE_MS }))) {
      return { accessToken: await renewLeased(services, account, oauth) };
    }
    await sleep(POLL_MS);
    account.sealed = await storedSecret(services, account);
  }
  throw new ApiError('UNAVAILABLE', 'The call ended before it could sign in to the mail server.');
}
