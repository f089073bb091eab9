import { eq, isNotNull } from 'drizzle-orm';
import { z } from 'zod';
import { authorize, type Caller } from '../../auth/caller.ts';
import { LISTABLE_SCOPES, ROLES, type Role, scopesOf } from '../../auth/scopes.ts';
import { ApiError } from '../../common/errors.ts';
import { distinct } from '../../common/maps.ts';
import { displayName, futureDate, type Maybe, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId, refuseRetired, requireAgent } from '../agents/store.ts';
import { issueKey, revokeKeys } from './store.ts';
import { type ApiKey, apiKeys } from './tables.ts';

export const keyRows = collection<ApiKey>({
  noun: 'key',
  table: apiKeys,
  scope: 'keys:read',
  own: (agentId) => eq(apiKeys.agentId, agentId),
  orderBy: 'id',
});

const keySchema = z
  .object({
    name: displayName,
    role: z.enum(ROLES),
    agentId: z.string().nullish(),
    scopes: z
      .array(z.enum(LISTABLE_SCOPES, `must be one of ${LISTABLE_SCOPES.join(', ')}`))
      .min(1, 'must not be empty')
      .transform(distinct)
      .nullish(),
    expiresAt: futureDate.nullish(),
  })
  .refine(({ role, agentId }) => (role === 'AGENT') === Boolean(agentId), {
    path: ['agentId'],
    error: 'is required for, and only for, the AGENT role',
  })
  .refine(({ role, scopes }) => (role === 'CUSTOM') === Boolean(scopes), {
    path: ['scopes'],
    error: 'is required for, and only for, the CUSTOM role',
  });

/** No key issues one stronger than itself, in scopes or in lifetime. Returns the new key's expiry. */
function limitToIssuer(issuer: Caller, { role, scopes, expiresAt = null }: z.output<typeof keySchema>) {
  if (role === 'AGENT') {
    authorize(issuer, 'agents:update');
    return expiresAt;
  }
  for (const scope of scopes ?? scopesOf(role, null, issuer.ownsServer)) authorize(issuer, scope);
  const latest = issuer.keyId ? issuer.expiresAt : null;
  if (latest && expiresAt && expiresAt > latest) {
    throw new ApiError(
      'FORBIDDEN',
      `A key cannot outlive yours, which expires at ${latest.toISOString()}.`,
      'expiresAt',
    );
  }
  return expiresAt ?? latest;
}

export function createApiKey(ctx: Context, input: unknown) {
  const { caller } = ctx;
  return change(ctx, 'keys:update', async (tx) => {
    const key = validate(keySchema, input);
    const expiresAt = limitToIssuer(caller, key);
    const agentId = key.agentId ? refuseRetired(await requireAgent(tx.db, caller, key.agentId)).id : null;
    return issueKey(tx, caller.actor, {
      name: key.name,
      role: key.role,
      scopes: key.scopes ?? null,
      agentId,
      expiresAt,
    });
  });
}

export function revokeApiKey(ctx: Context, id: string) {
  return change(ctx, 'keys:update', async (tx) => {
    await revokeKeys(tx, ctx.caller.actor, eq(apiKeys.id, id));
    return keyRows.getIn(tx, id);
  });
}

export async function listApiKeys(
  ctx: Context,
  args: PageArgs & { role?: Maybe<Role>; agentId?: Maybe<string>; revoked?: Maybe<boolean> },
) {
  return keyRows.page(
    ctx,
    args,
    matching(apiKeys.role, args.role),
    matching(apiKeys.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
    whether(args.revoked, isNotNull(apiKeys.revokedAt)),
  );
}

export const scopesOfKey = ({ caller }: Context, key: ApiKey) =>
  scopesOf(key.role, key.scopes, caller.ownsServer && key.organizationId === caller.organizationId);
