import { and, eq } from 'drizzle-orm';
import { z } from 'zod';
import { ApiError } from '../../common/errors.ts';
import type { Outbound } from '../../common/outbound.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Vault } from '../credentials/vault.ts';
import { accountAt } from './store.ts';
import { type MailAccount, mailAccounts } from './tables.ts';

export interface MailServices {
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
}

export type Secret = { password: string } | OAuth;

export const TIMEOUT_MS = 15_000;
const MAX_ANSWER_BYTES = 65_536;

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

/** What to sign in with. Renewed tokens are stored, and put into `account`, since a provider may retire the old ones. */
export async function loginOf(services: MailServices, account: MailAccount) {
  const { organizationId, id, sealed } = account;
  const secret: Secret = JSON.parse(services.vault.open(organizationId, id, sealed));
  if ('password' in secret) return { pass: secret.password };
  if (secret.access && secret.access.renewAt > Date.now()) return { accessToken: secret.access.token };

  const granted = await renew(services, organizationId, secret).catch((error: Error) => {
    if (error.cause instanceof ApiError) throw error.cause;
    throw new ApiError('UNAVAILABLE', `The OAuth server gave no access token. ${error.message}.`);
  });
  account.sealed = sealSecret(services.vault, organizationId, id, {
    ...secret,
    refreshToken: granted.refresh_token ?? secret.refreshToken,
    access: { token: granted.access_token, renewAt: Date.now() + (granted.expires_in - 60) * 1000 },
  });
  await services.ledger.write(organizationId, async (tx) => {
    const unchanged = and(accountAt(account), eq(mailAccounts.sealed, sealed));
    await tx.db.update(mailAccounts).set({ sealed: account.sealed }).where(unchanged);
  });
  return { accessToken: granted.access_token };
}
