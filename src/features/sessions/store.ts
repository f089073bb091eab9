import { and, eq, isNull, type SQL } from 'drizzle-orm';
import type { Transaction } from '../../db/transaction.ts';
import { sessions } from './tables.ts';

export function endSessions(tx: Transaction, which: SQL) {
  return tx.db
    .update(sessions)
    .set({ endedAt: tx.now })
    .where(and(eq(sessions.organizationId, tx.organizationId), isNull(sessions.endedAt), which));
}
