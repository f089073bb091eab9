import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../../common/errors.ts';
import type { Transaction } from '../../../db/transaction.ts';
import type { Context } from '../../../service/context.ts';
import { readSurroundings } from '../../flow/draft.ts';
import { adopt } from '../../flow/service/edits.ts';
import type { FlowChange } from './plan.ts';

/** Sends an approved flow policy on its way. It runs outside the lock, and gives the write that commits with the other parts. */
export async function submitFlowChange(
  ctx: Context,
  { content, around }: FlowChange,
  proposal: { id: string; title: string; rationale: string | null },
) {
  return async (tx: Transaction) => {
    if (!isDeepStrictEqual(around, await readSurroundings(tx.db, tx.organizationId))) {
      throw new ApiError('CONFLICT', 'A battery, credential or setting changed while the tests ran. Approve again.');
    }
    await adopt(tx, ctx, around.active, content, noteFor(proposal));
  };
}

export const noteFor = ({ id, title }: { id: string; title: string }) => `${title} (${id})`;
