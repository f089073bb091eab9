import { and, eq, gt, isNull, type SQL, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import type { Transaction } from '../../db/transaction.ts';
import { grants } from './tables.ts';

export const inForce = (now: Date) => sql`${and(isNull(grants.revokedAt), gt(grants.expiresAt, now))}`;

export async function revokeGrants(tx: Transaction, actor: Actor, which: SQL) {
  const revoked = await tx.db
    .update(grants)
    .set({ revokedAt: tx.now })
    .where(and(eq(grants.organizationId, tx.organizationId), inForce(tx.now), which))
    .returning();
  for (const { id, agentId, toolName, revokedAt } of revoked) {
    tx.record({ type: 'GRANT_REVOKED', actor, subjectId: id, agentId, after: { toolName, revokedAt } });
  }
}
