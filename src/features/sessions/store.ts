import { and, eq, isNull, type SQL } from 'drizzle-orm';
import { type Caller, callingAgent } from '../../auth/caller.ts';
import { newId } from '../../common/ids.ts';
import type { Transaction } from '../../db/transaction.ts';
import { activeVersionId } from '../flow-sessions/store.ts';
import { type Session, sessions } from './tables.ts';

export async function openSession(
  tx: Transaction,
  caller: Caller,
  facts: Pick<Session, 'externalId' | 'standingKeyId'>,
) {
  const { actor, organizationId } = caller;
  const agentId = callingAgent(caller);
  const session: Session = {
    ...facts,
    organizationId,
    id: newId('Session'),
    agentId,
    flowVersionId: await activeVersionId(tx),
    createdAt: tx.now,
    endedAt: null,
  };
  const { externalId, standingKeyId } = facts;
  const after = { externalId, ...(standingKeyId && { standingKeyId }) };
  tx.append(sessions, session);
  tx.record({ type: 'SESSION_STARTED', actor, subjectId: session.id, agentId, after });
  return session;
}

export function endSessions(tx: Transaction, which: SQL) {
  return tx.db
    .update(sessions)
    .set({ endedAt: tx.now })
    .where(and(eq(sessions.organizationId, tx.organizationId), isNull(sessions.endedAt), which));
}
