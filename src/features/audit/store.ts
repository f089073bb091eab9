import { and, isNotNull, type SQL } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { among } from '../../db/columns.ts';
import { inRange, type Range } from '../../db/logs.ts';
import type { Transaction } from '../../db/transaction.ts';
import { forgetCalls } from '../approvals/store.ts';
import { approvals } from '../approvals/tables.ts';
import { decisions } from '../decisions/tables.ts';
import { runsOf } from './erasures.ts';

/** Erases the arguments of one page of decisions, logs which and why, and returns how many. */
export async function erasePage(tx: Transaction, actor: Actor, page: Range, which: SQL | undefined, why: object) {
  const erased = await tx.db
    .update(decisions)
    .set({ arguments: null, callHash: null, erasureEvent: tx.head.eventSequence + 1 })
    .where(and(inRange(decisions, page), isNotNull(decisions.arguments), which))
    .returning({ sequence: decisions.sequence, id: decisions.id, approvalId: decisions.approvalId });
  if (erased.length === 0) return 0;
  const after = { ...why, count: erased.length, sequences: runsOf(erased.map(({ sequence }) => sequence)) };
  tx.record({ type: 'ARGUMENTS_ERASED', actor, subjectId: tx.organizationId, after });

  const approvalIds = erased.flatMap(({ approvalId }) => approvalId ?? []);
  const decisionIds = erased.map(({ id }) => id);
  if (approvalIds.length > 0) {
    await forgetCalls(tx, actor, and(among(approvals.id, approvalIds), among(approvals.decisionId, decisionIds)));
  }
  return erased.length;
}
