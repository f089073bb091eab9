import DataLoader from 'dataloader';
import { and, eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { type Caller, lapse } from '../../auth/caller.ts';
import { scopesOf } from '../../auth/scopes.ts';
import { ApiError } from '../../common/errors.ts';
import { sha256 } from '../../common/hash.ts';
import { indexBy, present } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { agents } from '../agents/tables.ts';
import { organizations } from '../organizations/tables.ts';
import type { SignIn } from './sign-in.ts';
import { apiKeys } from './tables.ts';

const JWT = /^eyJ[\w-]+\.[\w-]+\.[\w-]*$/;

const selectKeys = (db: Db) =>
  db
    .select({ key: apiKeys, ownsServer: organizations.ownsServer, handle: agents.handle })
    .from(apiKeys)
    .innerJoin(organizations, eq(organizations.id, apiKeys.organizationId))
    .leftJoin(agents, and(eq(agents.organizationId, apiKeys.organizationId), eq(agents.id, apiKeys.agentId)));

function callerOf({ key, ownsServer, handle }: Awaited<ReturnType<typeof selectKeys>>[number]) {
  const caller: Caller = {
    organizationId: key.organizationId,
    ownsServer,
    actor: handle ? { kind: 'AGENT', id: key.agentId, name: handle } : { kind: 'KEY', id: key.id, name: key.name },
    role: key.role,
    scopes: scopesOf(key.role, key.scopes, ownsServer),
    keyId: key.id,
    agentId: key.agentId,
    expiresAt: key.expiresAt,
  };
  const refusal = lapse(caller, key.revokedAt !== null, new Date());
  if (refusal) throw refusal;
  return caller;
}

/** For work that a key has left to be done later. Throws if the key has lapsed. */
export async function callerOfKey(db: Db, organizationId: string, id: string) {
  const [found] = await selectKeys(db).where(and(eq(apiKeys.organizationId, organizationId), eq(apiKeys.id, id)));
  return callerOf(present(found));
}

async function readKeys(db: Db, hashes: readonly string[]) {
  const rows = await selectKeys(db).where(among(apiKeys.secretHash, hashes));
  const byHash = indexBy(rows, ({ key }) => key.secretHash);
  return hashes.map((hash) => byHash.get(hash));
}

/** Turns an Authorization header into a caller. */
export class Authenticator {
  readonly #known = new LRUCache<string, Caller>({ max: 200_000, ttl: 300_000, ttlResolution: 1000 });
  readonly #keys;

  constructor(
    db: Db,
    private readonly signIn?: SignIn,
  ) {
    this.#keys = new DataLoader((hashes: readonly string[]) => readKeys(db, hashes), { cache: false });
  }

  /** Who this was when last seen. Only for work that checks the key again under the lock. */
  recall(header: string | undefined) {
    return header ? this.#known.get(sha256(header)) : undefined;
  }

  async authenticate(header: string | undefined): Promise<Caller> {
    const secret = header?.match(/^\s*Bearer +(\S.*)$/i)?.[1]?.trim();
    if (!header || !secret) {
      throw new ApiError('UNAUTHENTICATED', 'Send a key in the header "Authorization: Bearer KEY".');
    }
    const found = await this.#keys.load(sha256(secret));
    if (!found) {
      if (this.signIn && JWT.test(secret)) return this.signIn(secret);
      throw new ApiError('UNAUTHENTICATED', 'This key is not known here. Check that all of it was copied.');
    }
    const caller = callerOf(found);
    this.#known.set(sha256(header), caller);
    return caller;
  }
}
