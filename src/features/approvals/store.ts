import { and, eq, getTableColumns, gt, lte, type SQL, sql } from 'drizzle-orm';
import { type Actor, SYSTEM } from '../../auth/caller.ts';
import { memoize } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Event } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { ApprovalStatus } from '../../engine/types.ts';
import { type Approval, approvals } from './tables.ts';

const { callKey: _, ...approvalColumns } = getTableColumns(approvals);

export { approvalColumns };

/** Written out, so that the partial indexes serve it. */
export const isOpen = sql`${approvals.status} in ('PENDING', 'APPROVED')`;

export const statusAt = ({ status, expiresAt }: Approval, now: Date): ApprovalStatus =>
  (status === 'PENDING' || status === 'APPROVED') && expiresAt <= now ? 'EXPIRED' : status;

function recordApproval(tx: Transaction, actor: Actor, approval: Approval) {
  const { organizationId: _, id, agentId, ...after } = approval;
  const type = approval.status === 'PENDING' ? 'APPROVAL_OPENED' : (`APPROVAL_${approval.status}` as const);
  tx.record({ type, actor, subjectId: id, agentId, after });
}

/** An approval's event holds all of it, so streams need no further read. */
export const approvalIn = memoize((event: Event): Approval | null => {
  if (!event.type.startsWith('APPROVAL_') || !event.agentId) return null;
  const facts = event.after as Approval;
  return {
    ...facts,
    organizationId: event.organizationId,
    id: event.subjectId,
    agentId: event.agentId,
    cursor: String(event.sequence),
    createdAt: new Date(facts.createdAt),
    expiresAt: new Date(facts.expiresAt),
    answeredAt: facts.answeredAt && new Date(facts.answeredAt),
  };
});

export function openApproval(tx: Transaction, actor: Actor, approval: Approval, callKey: string) {
  tx.append(approvals, { ...approval, callKey });
  recordApproval(tx, actor, approval);
}

/** Moves open approvals on to another status. */
export async function moveApprovals(
  tx: Transaction,
  actor: Actor,
  which: SQL | undefined,
  changes: Pick<Approval, 'status'> & Partial<Approval>,
) {
  const moved = await tx.db
    .update(approvals)
    .set(changes)
    .where(and(eq(approvals.organizationId, tx.organizationId), isOpen, which))
    .returning(approvalColumns);
  for (const approval of moved) recordApproval(tx, actor, approval);
  return moved;
}

export const cancelApprovals = (tx: Transaction, actor: Actor, which: SQL | undefined) =>
  moveApprovals(tx, actor, and(which, gt(approvals.expiresAt, tx.now)), { status: 'CANCELLED' });

/** For approvals whose arguments are erased: nobody can answer them blind, and no hash of the call is left. */
export async function forgetCalls(tx: Transaction, actor: Actor, which: SQL | undefined) {
  await cancelApprovals(tx, actor, which);
  await tx.db
    .update(approvals)
    .set({ callKey: '' })
    .where(and(eq(approvals.organizationId, tx.organizationId), which));
}

/** Tells the log and subscribers of deadlines that have passed. Nothing relies on it for a refusal. */
export async function announceExpiries(db: Db, ledger: Ledger) {
  const due = await db
    .selectDistinct({ id: approvals.organizationId })
    .from(approvals)
    .where(and(isOpen, lte(approvals.expiresAt, sql`now()`)));
  for (const { id } of due) {
    await ledger.write(id, (tx) => moveApprovals(tx, SYSTEM, lte(approvals.expiresAt, tx.now), { status: 'EXPIRED' }));
  }
}
