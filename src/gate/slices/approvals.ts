import { and, asc, count, eq, gt, min, ne } from 'drizzle-orm';
import { newId } from '../../common/ids.ts';
import { distinct, getOrCreate, groupBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import { callKey, grantKey } from '../../engine/gates/approval.ts';
import type { ApprovalFacts, Verdict } from '../../engine/types.ts';
import { isOpen, moveApprovals, openApproval } from '../../features/approvals/store.ts';
import { type Approval, approvals } from '../../features/approvals/tables.ts';
import { nextDecisionId } from '../../features/decisions/store.ts';
import { inForce } from '../../features/grants/store.ts';
import { grants } from '../../features/grants/tables.ts';
import type { CallJob } from '../jobs.ts';
import type { Batch, Slice } from '../memory.ts';

function open({ tx, memory }: Batch, call: CallJob, { reasons }: Verdict) {
  const { agentId, sessionId } = call;
  const expiresAt = new Date(tx.now.getTime() + memory.settings.approvalAnswerSeconds * 1000);
  const approval: Approval = {
    organizationId: tx.organizationId,
    id: newId('Approval'),
    agentId,
    sessionId,
    decisionId: nextDecisionId(tx),
    toolName: call.tool,
    reasons,
    status: 'PENDING',
    expiresAt,
    answeredBy: null,
    answeredAt: null,
    comment: null,
    createdAt: tx.now,
  };
  openApproval(tx, call.caller.actor, approval, callKey(call));
  getOrCreate(memory.approvals, callKey(call), (): ApprovalFacts[] => []).push(approval);
  getOrCreate(memory.openApprovals, agentId, () => ({ count: 0, firstExpiry: expiresAt.getTime() })).count++;
  return approval.id;
}

export const approvalsSlice: Slice = {
  /** Read for each batch that may ask: a person is slower than any cache would pay for. */
  async prepare(db, memory, demands, at) {
    const calls = demands.filter(({ mayAsk }) => mayAsk).map(({ call }) => call);
    if (calls.length === 0) return;
    const now = new Date(at);
    const agentIds = distinct(calls.map(({ agentId }) => agentId));
    const live = and(eq(approvals.organizationId, memory.organizationId), gt(approvals.expiresAt, now));
    const [known, pending, granted] = await Promise.all([
      db
        .select()
        .from(approvals)
        .where(and(live, among(approvals.callKey, calls.map(callKey)), ne(approvals.status, 'USED'))),
      db
        .select({ agentId: approvals.agentId, count: count(), first: min(approvals.expiresAt) })
        .from(approvals)
        .where(and(live, among(approvals.agentId, agentIds), isOpen, eq(approvals.status, 'PENDING')))
        .groupBy(approvals.agentId),
      db
        .select()
        .from(grants)
        .where(and(eq(grants.organizationId, memory.organizationId), among(grants.agentId, agentIds), inForce(now)))
        .orderBy(asc(grants.expiresAt)),
    ]);
    memory.approvals = groupBy(known, (approval) => approval.callKey);
    memory.openApprovals = new Map(
      pending.map(({ agentId, count, first }) => [agentId, { count, firstExpiry: first?.getTime() ?? at }]),
    );
    memory.grants = new Map(granted.map((grant) => [grantKey(grant.agentId, grant.toolName), grant]));
  },

  apply(batch, call, verdict) {
    const { outcome, approvalId } = verdict;
    if (outcome === 'ASK') verdict.approvalId ??= open(batch, call, verdict);
    if (outcome !== 'ALLOW' || approvalId === null) return;
    for (const approval of batch.memory.approvals.get(callKey(call)) ?? []) {
      if (approval.id === approvalId) approval.status = 'USED';
    }
    batch.pending.push(() =>
      moveApprovals(batch.tx, call.caller.actor, eq(approvals.id, approvalId), { status: 'USED' }),
    );
  },
};
