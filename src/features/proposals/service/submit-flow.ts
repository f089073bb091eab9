import { isDeepStrictEqual } from 'node:util';
import { and, eq } from 'drizzle-orm';
import { ApiError } from '../../../common/errors.ts';
import type { Transaction } from '../../../db/transaction.ts';
import type { Context } from '../../../service/context.ts';
import { readSurroundings } from '../../flow/draft.ts';
import { filesOf } from '../../flow/files.ts';
import { adopt, askForMerge } from '../../flow/service/edits.ts';
import { closePullRequest } from '../../github/service/pulls.ts';
import { proposals } from '../tables.ts';
import type { FlowChange } from './plan.ts';

/**
 * Sends an approved flow policy on its way. It runs outside the lock, and hands `commit` the write that goes with the
 * other parts. While GitHub sync is on it opens a pull request, and the write only notes where.
 */
export async function submitFlowChange<T>(
  ctx: Context,
  { content, around }: FlowChange,
  proposal: { id: string; title: string },
  commit: (write: (tx: Transaction) => Promise<unknown>) => Promise<T>,
) {
  const note = noteFor(proposal);
  if (!around.synced) {
    return commit(async (tx) => {
      if (!isDeepStrictEqual(around, await readSurroundings(tx.db, tx.organizationId))) {
        throw new ApiError('CONFLICT', 'A battery, credential or setting changed while the tests ran. Approve again.');
      }
      await adopt(tx, ctx, around.active, content, note);
    });
  }
  const revision = { note, expectedVersion: around.active.number };
  const pullRequestUrl = await askForMerge(ctx, filesOf(content, around.custom), revision);
  const row = and(eq(proposals.organizationId, ctx.caller.organizationId), eq(proposals.id, proposal.id));
  try {
    return await commit((tx) => tx.db.update(proposals).set({ pullRequestUrl }).where(row));
  } catch (error) {
    // After any other failure, the approval may have committed.
    if (pullRequestUrl && error instanceof ApiError && error.code !== 'UNAVAILABLE') {
      await closePullRequest(ctx, pullRequestUrl).catch(() => {
        throw new ApiError(error.code, `${error.message} Close ${pullRequestUrl}, which was opened for it.`);
      });
    }
    throw error;
  }
}

export const noteFor = ({ id, title }: { id: string; title: string }) => `${title} (${id})`;
