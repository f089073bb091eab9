import { and, eq, gt, lte, or, sql } from 'drizzle-orm';
import { authorize } from '../../auth/caller.ts';
import { ApiError, notFound } from '../../common/errors.ts';
import { distinct, indexBy } from '../../common/maps.ts';
import { type Maybe, remark } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { ApprovalStatus } from '../../engine/types.ts';
import { change } from '../../service/change.ts';
import { collection, matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId } from '../agents/store.ts';
import { readOrganization } from '../organizations/store.ts';
import { approvalColumns, approvalIn, isOpen, moveApprovals, statusAt } from './store.ts';
import { type Approval, approvals } from './tables.ts';

const MAX_ANSWERS_AT_ONCE = 100;

export const approvalRows = collection<Approval>({
  noun: 'approval',
  table: approvals,
  columns: approvalColumns,
  scope: 'approvals:read',
  own: (agentId) => eq(approvals.agentId, agentId),
  orderBy: 'id',
  newestFirst: true,
});

export function inStatus(status: Maybe<ApprovalStatus>) {
  const stored = matching(approvals.status, status);
  if (status === 'EXPIRED') return or(stored, and(isOpen, lte(approvals.expiresAt, sql`now()`)));
  return status === 'PENDING' || status === 'APPROVED' ? and(stored, gt(approvals.expiresAt, sql`now()`)) : stored;
}

interface Filter {
  status?: Maybe<ApprovalStatus>;
  agentId?: Maybe<string>;
  tool?: Maybe<string>;
}

export async function listApprovals(ctx: Context, args: PageArgs & Filter) {
  return approvalRows.page(
    ctx,
    args,
    inStatus(args.status),
    matching(approvals.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
    matching(approvals.toolName, args.tool),
  );
}

/** A rejection keeps its deadline, and refuses the call until then. */
async function answerPending(
  tx: Transaction,
  ctx: Context,
  ids: readonly string[],
  approve: boolean,
  comment: string | null,
) {
  const { actor } = ctx.caller;
  const { approvalUseSeconds } = await readOrganization(tx.db, tx.organizationId);
  const verdict = approve
    ? ({ status: 'APPROVED', expiresAt: new Date(tx.now.getTime() + approvalUseSeconds * 1000) } as const)
    : ({ status: 'REJECTED' } as const);
  const pending = and(among(approvals.id, ids), eq(approvals.status, 'PENDING'), gt(approvals.expiresAt, tx.now));
  const answered = await moveApprovals(tx, actor, pending, {
    ...verdict,
    answeredBy: actor,
    answeredAt: tx.now,
    comment,
  });
  return indexBy(answered, ({ id }) => id);
}

async function whyUnanswerable(tx: Transaction, id: string) {
  const approval = await approvalRows.findIn(tx, id);
  if (!approval) return notFound('approval', id);
  const by = approval.answeredBy ? `, answered by ${approval.answeredBy.name}` : '';
  return new ApiError('CONFLICT', `The approval ${id} is no longer pending: it is ${statusAt(approval, tx.now)}${by}.`);
}

/** One that cannot be answered gets its error in its place, and the others are answered. */
export async function answerCalls(ctx: Context, ids: readonly string[], approve: boolean, given: Maybe<string>) {
  authorize(ctx.caller, 'approvals:answer');
  if (ids.length > MAX_ANSWERS_AT_ONCE) {
    throw new ApiError('TOO_LARGE', `Answer at most ${MAX_ANSWERS_AT_ONCE} approvals at a time.`, 'ids');
  }
  const comment = await remark(given, 'comment');
  return change(ctx, 'approvals:answer', async (tx) => {
    const answered = await answerPending(tx, ctx, distinct(ids), approve, comment);
    return Promise.all(ids.map((id) => answered.get(id) ?? whyUnanswerable(tx, id)));
  });
}

export async function answerCall(ctx: Context, id: string, approve: boolean, comment: Maybe<string>) {
  const [answer] = await answerCalls(ctx, [id], approve, comment);
  if (!answer || answer instanceof ApiError) throw answer;
  return answer;
}

export async function followApprovals(ctx: Context, after: Maybe<string>) {
  approvalRows.visible(ctx);
  return (await ctx.streams.events.follow(ctx, after, ctx.caller.agentId)).select(approvalIn);
}

const PROGRESS: Record<ApprovalStatus, number> = {
  PENDING: 0,
  APPROVED: 1,
  USED: 2,
  REJECTED: 2,
  EXPIRED: 2,
  CANCELLED: 2,
};

export async function watchApproval(ctx: Context, id: string) {
  const changes = await followApprovals(ctx, null);
  let current = await approvalRows.get(ctx, id);
  return (async function* () {
    yield current;
    for await (const approval of changes) {
      // The first read may already have included this change.
      if (approval.id !== id || PROGRESS[approval.status] <= PROGRESS[current.status]) continue;
      current = approval;
      yield current;
    }
  })();
}
