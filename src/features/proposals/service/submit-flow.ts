import { isDeepStrictEqual } from 'node:util';
import { and, eq } from 'drizzle-orm';
import { ApiError } from '../../../common/errors.ts';
import type { Transaction } from '../../../db/transaction.ts';
import type { Context } from '../../../service/context.ts';
import { readSurroundings } from '../../flow/draft.ts';
import { filesOf } from '../../flow/files.ts';
import { adopt, askForMerge } from '../../flow/service/edits.ts';
import { proposals } from '../tables.ts';
import type { FlowChange } from './plan.ts';

/**
 * Sends an approved flow policy on its way. It runs outside the lock, and gives the write that commits with the other
 * parts. While GitHub sync is on it opens a pull request, and the write only notes where.
 */
export async function submitFlowChange(
  ctx: Context,
  { content, around }: FlowChange,
  proposal: { id: string; title: string; rationale: string | null },
) {
  if (around.synced) {
    const revision = { note: noteFor(proposal), expectedVersion: around.active.number };
    const pullRequestUrl = await askForMerge(ctx, filesOf(content, around.custom), revision);
    return async (tx: Transaction) => {
      await tx.db
        .update(proposals)
        .set({ pullRequestUrl })
        .where(and(eq(proposals.organizationId, tx.organizationId), eq(proposals.id, proposal.id)));
    };
  }
  return async (tx: Transaction) => {
    if (!isDeepStrictEqual(around, await readSurroundings(tx.db, tx.organizationId))) {
      throw new ApiError('CONFLICT', 'A battery, credential or setting changed while the tests ran. Approve again.');
    }
    await adopt(tx, ctx, around.active, content, noteFor(proposal));
  };
}

export const noteFor = ({ id, title }: { id: string; title: string }) => `${title} (${id})`;
