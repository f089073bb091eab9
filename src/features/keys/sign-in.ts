import { eq } from 'drizzle-orm';
import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { z } from 'zod';
import type { Caller } from '../../auth/caller.ts';
import { scopesOf } from '../../auth/scopes.ts';
import { ApiError, SetupError } from '../../common/errors.ts';
import type { Logger } from '../../common/logger.ts';
import type { Config } from '../../config.ts';
import type { Db } from '../../db/database.ts';
import { organizations } from '../organizations/tables.ts';

export type SignIn = (token: string) => Promise<Caller>;

type Settings = NonNullable<Config['oidc']>;

const STRONGEST_FIRST = ['ADMIN', 'OPERATOR', 'VIEWER'] as const;

/** Failures that say nothing about the token. */
const ISSUER_FAULTS = new Set(['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID']);

async function discover(issuer: string) {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  const document = z.object({ jwks_uri: z.url() }).parse(await response.json());
  return createRemoteJWKSet(new URL(document.jwks_uri));
}

/** A claim's name may itself hold dots, as a URL does, or be a path such as realm_access.roles. */
function claimAt(payload: JWTPayload, name: string): unknown {
  return payload[name] ?? name.split('.').reduce<unknown>((value, step) => Object(value)[step], payload);
}

const printable = (value: string) => value.toWellFormed().replace(/\p{Cc}/gu, ' ');

/** Accepts the tokens of one OpenID Connect issuer. */
export async function createSignIn(db: Db, settings: Settings, logger: Logger): Promise<SignIn> {
  const { issuer, audience, roleClaim, roles, organizationId } = settings;
  const [organization] = await db
    .select()
    .from(organizations)
    .where(organizationId ? eq(organizations.id, organizationId) : eq(organizations.ownsServer, true));
  if (!organization) throw new SetupError('CHECKREIN_OIDC_ORGANIZATION is not the id of an organization.');

  // Found on first use, so that the server starts, and keys work, while the issuer is down.
  let keySet: JWTVerifyGetKey | undefined;
  const findKey: JWTVerifyGetKey = async (header, token) => {
    keySet ??= await discover(issuer);
    return keySet(header, token);
  };

  async function verify(token: string) {
    try {
      const issuers = [issuer.replace(/\/$/, ''), issuer.replace(/\/?$/, '/')];
      return (await jwtVerify(token, findKey, { issuer: issuers, audience, requiredClaims: ['sub', 'exp'] })).payload;
    } catch (err) {
      if (err instanceof errors.JOSEError && !ISSUER_FAULTS.has(err.code)) {
        throw new ApiError('UNAUTHENTICATED', `This sign-in token is not valid: ${err.message}.`);
      }
      logger.error({ err }, "Cannot fetch the sign-in issuer's keys");
      throw new ApiError('UNAVAILABLE', 'The sign-in issuer cannot be reached. Try again, or use a key.');
    }
  }

  return async (token) => {
    const payload = await verify(token);
    const granted = [claimAt(payload, roleClaim)].flat().map((value) => roles.get(String(value)));
    const role = STRONGEST_FIRST.find((candidate) => granted.includes(candidate));
    if (!role) throw new ApiError('FORBIDDEN', `The claim "${roleClaim}" of this sign-in token gives no role here.`);
    const name = payload.email ?? payload.preferred_username ?? payload.name ?? payload.sub;
    return {
      organizationId: organization.id,
      ownsServer: organization.ownsServer,
      actor: { kind: 'USER', id: printable(String(payload.sub)), name: printable(String(name)) },
      role,
      scopes: scopesOf(role, null, organization.ownsServer),
      keyId: null,
      agentId: null,
      expiresAt: new Date(Number(payload.exp) * 1000),
    };
  };
}
