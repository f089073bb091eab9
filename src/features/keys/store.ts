import { randomBytes } from 'node:crypto';
import { and, eq, gt, isNotNull, isNull, type SQL, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { sha256 } from '../../common/hash.ts';
import { newId } from '../../common/ids.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type ApiKey, apiKeys } from './tables.ts';

export interface IssuedKey {
  apiKey: ApiKey;
  secret: string;
}

type NewKey = Pick<ApiKey, 'name' | 'role'> & Partial<Pick<ApiKey, 'agentId' | 'scopes' | 'expiresAt'>>;

export const newSecret = () => `crk_${randomBytes(32).toString('base64url')}`;

export function issueKey(tx: Transaction, actor: Actor, key: NewKey, secret = newSecret()): IssuedKey {
  const facts = { agentId: null, scopes: null, expiresAt: null, ...key };
  const apiKey: ApiKey = {
    ...facts,
    organizationId: tx.organizationId,
    id: newId('ApiKey'),
    secretHash: sha256(secret),
    createdBy: actor,
    createdAt: tx.now,
    revokedAt: null,
  };
  tx.append(apiKeys, apiKey);
  tx.record({ type: 'API_KEY_CREATED', actor, subjectId: apiKey.id, agentId: apiKey.agentId, after: facts });
  return { apiKey, secret };
}

export async function revokeKeys(tx: Transaction, actor: Actor, which: SQL | undefined) {
  const revoked = await tx.db
    .update(apiKeys)
    .set({ revokedAt: tx.now })
    .where(and(eq(apiKeys.organizationId, tx.organizationId), isNull(apiKeys.revokedAt), which))
    .returning();
  for (const { id, agentId, name, revokedAt } of revoked) {
    tx.record({ type: 'API_KEY_REVOKED', actor, subjectId: id, agentId, before: { name }, after: { name, revokedAt } });
  }
  return revoked;
}

async function revokedWhere(db: Db, where: SQL | undefined) {
  const rows = await db
    .select({ id: apiKeys.id })
    .from(apiKeys)
    .where(and(isNotNull(apiKeys.revokedAt), where));
  return new Set(rows.map(({ id }) => id));
}

export const revokedAmong = (db: Db, organizationId: string, keyIds: readonly string[]) =>
  revokedWhere(db, and(eq(apiKeys.organizationId, organizationId), among(apiKeys.id, keyIds)));

/** Its cost does not depend on how many keys are in use. */
export const recentlyRevoked = (db: Db, organizationIds: readonly string[]) =>
  revokedWhere(
    db,
    and(among(apiKeys.organizationId, organizationIds), gt(apiKeys.revokedAt, sql`now() - interval '2 minutes'`)),
  );
