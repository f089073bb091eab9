import { callKey } from '../../engine/gates/approval.ts';
import { EVERY_AGENT, type PolicyFacts } from '../../engine/onboarding.ts';
import type { ApprovalFacts, Call } from '../../engine/types.ts';
import type { Logged, Page } from './log.ts';
import type { Circumstances } from './world.ts';

const UNREAD: PolicyFacts = {
  subject: '',
  name: 'that was pending then',
  enforcement: 'MANDATORY',
  appliesTo: [EVERY_AGENT],
  wording: 1,
};

/** What a decision shows of onboarding, held tools and people's answers. No draft changes these. */
export function circumstancesOf(
  { id, at, codes, allowed, approvalId }: Logged,
  call: Call,
  page: Page,
  policies: readonly PolicyFacts[],
): Circumstances | undefined {
  if (codes.includes('NOT_ONBOARDED')) return { policies: [...policies, UNREAD] };
  if (codes.includes('TOOL_CHANGED')) return { held: true };
  if (codes.includes('TOO_MANY_APPROVALS')) {
    return { openApprovals: new Map([[call.agentId, { count: Number.MAX_SAFE_INTEGER, firstExpiry: at }]]) };
  }
  const approval = approvalId && page.approvals.get(approvalId);
  if (!approval || approval.decisionId === id) return undefined;
  const status = allowed ? 'APPROVED' : codes.includes('APPROVAL_REJECTED') ? 'REJECTED' : 'PENDING';
  const facts: ApprovalFacts = { ...approval, status, comment: null, expiresAt: new Date(at + 1) };
  return { approvals: new Map([[callKey(call), [facts]]]) };
}
