import { sha256 } from '../../common/hash.ts';
import { type Case, PASS } from '../case.ts';
import type { ApprovalFacts, Call, Finding } from '../types.ts';

/** What an approval is bound to, besides the reasons that its approver saw. */
export const callKey = ({ sessionId, tool, hash }: Call) => sha256(JSON.stringify([sessionId, tool, hash]));

export const grantKey = (agentId: string, tool: string) => `${agentId} ${tool}`;

export interface Settlement {
  findings: readonly Finding[];
  /** The approval that the call waits for, uses up, or was refused by. */
  approvalId?: string;
  grantId?: string | undefined;
}

const covers = ({ reasons }: ApprovalFacts, asks: readonly Finding[]) =>
  asks.every((ask) => reasons.some(({ code, message }) => code === ask.code && message === ask.message));

function rejection({ id, comment }: ApprovalFacts): Settlement {
  const message = `A person rejected this call${comment ? ` (${comment})` : ''}; do not send it again.`;
  return { findings: [{ outcome: 'DENY', code: 'APPROVAL_REJECTED', message }], approvalId: id };
}

/** Asks that are left without an `approvalId` need a new approval. */
export function settleAsks({ snapshot, state, call, now }: Case, all: readonly Finding[]): Settlement {
  const live = state.approvals.get(callKey(call))?.filter(({ expiresAt }) => expiresAt.getTime() > now) ?? [];
  // A person's no to this very call outweighs a grant for the whole tool.
  const rejected = live.find(({ status }) => status === 'REJECTED');
  if (rejected) return rejection(rejected);

  const grant = state.grants.get(grantKey(call.agentId, call.tool));
  const asks = grant && grant.expiresAt.getTime() > now ? all.filter(({ code }) => code !== 'PERMISSION') : all;
  const grantId = asks.length < all.length ? grant?.id : undefined;
  if (asks.length === 0) return { findings: PASS, grantId };

  const approved = live.find((approval) => approval.status === 'APPROVED' && covers(approval, asks));
  if (approved) return { findings: PASS, approvalId: approved.id, grantId };
  const pending = live.find((approval) => approval.status === 'PENDING' && covers(approval, asks));
  if (pending) return { findings: asks, approvalId: pending.id };

  const open = state.openApprovals.get(call.agentId);
  if (!open || open.count < snapshot.settings.maxOpenApprovals) return { findings: asks };
  const message = `This agent already has ${open.count} calls waiting for a person; try again once some are answered.`;
  return { findings: [{ outcome: 'LIMITED', code: 'TOO_MANY_APPROVALS', message, retryAt: open.firstExpiry }] };
}
