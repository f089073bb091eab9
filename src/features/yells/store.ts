import { and, desc, eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { ApiError, badInput } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { Decision } from '../decisions/tables.ts';
import { readOrganization } from '../organizations/store.ts';
import { type LoggedYell, type Yell, yells } from './tables.ts';

const YELLS_AN_HOUR = 10;
const HOUR_MS = 3_600_000;

const ours = (tx: Transaction) => eq(yells.organizationId, tx.organizationId);

async function refuseTooMany(tx: Transaction, agentId: string) {
  const [oldest] = await tx.db
    .select({ createdAt: yells.createdAt })
    .from(yells)
    .where(and(ours(tx), eq(yells.agentId, agentId)))
    .orderBy(desc(yells.createdAt))
    .offset(YELLS_AN_HOUR - 1)
    .limit(1);
  const roomAt = oldest && new Date(oldest.createdAt.getTime() + HOUR_MS);
  if (roomAt && roomAt > tx.now) {
    throw new ApiError(
      'TOO_LARGE',
      `An agent can yell ${YELLS_AN_HOUR} times an hour. The next is possible at ${roomAt.toISOString()}.`,
    );
  }
}

/** `message` must be masked already. A decision has one yell, so a repeat returns the first. */
export async function addYell(tx: Transaction, actor: Actor, decision: Decision, message: string) {
  const { id: decisionId, agentId, toolName, outcome } = decision;
  if (!(await readOrganization(tx.db, tx.organizationId)).yellsEnabled) {
    throw new ApiError('FORBIDDEN', 'This organization has switched yells off.');
  }
  if (outcome === 'ALLOW') throw badInput('decisionId', 'must be of a call that was refused or held');
  const [first] = await tx.db
    .select()
    .from(yells)
    .where(and(ours(tx), eq(yells.decisionId, decisionId)));
  if (first) return first;
  await refuseTooMany(tx, agentId);
  const after: LoggedYell = { decisionId, toolName };
  const yell: Yell = {
    ...after,
    organizationId: tx.organizationId,
    id: newId('Yell'),
    agentId,
    message,
    createdAt: tx.now,
    resolvedAt: null,
    resolvedBy: null,
    comment: null,
  };
  tx.append(yells, yell);
  tx.record({ type: 'YELL_CREATED', actor, subjectId: yell.id, agentId, after });
  return yell;
}

/** Resolves or reopens. A yell that is that way already stays as it is. */
export async function markYell(tx: Transaction, actor: Actor, yell: Yell, resolved: boolean, comment: string | null) {
  if (resolved === (yell.resolvedAt !== null)) return yell;
  const changes = { resolvedAt: resolved ? tx.now : null, resolvedBy: resolved ? actor : null, comment };
  await tx.db
    .update(yells)
    .set(changes)
    .where(and(ours(tx), eq(yells.id, yell.id)));
  tx.record({
    type: resolved ? 'YELL_RESOLVED' : 'YELL_REOPENED',
    actor,
    subjectId: yell.id,
    agentId: yell.agentId,
    before: { resolvedAt: yell.resolvedAt, comment: yell.comment },
    after: { resolvedAt: changes.resolvedAt, comment },
  });
  return { ...yell, ...changes };
}
