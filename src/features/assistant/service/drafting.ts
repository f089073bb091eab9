import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import type { Context } from '../../../service/context.ts';
import { type Draft, draftSchema } from '../../proposals/draft.ts';
import { assessDraft } from '../../proposals/service/assess.ts';
import { createProposal } from '../../proposals/service/proposals.ts';
import { refuseNewExternals } from './confine.ts';
import { defineTool } from './tool.ts';

/** Throws the draft's faults, for the model to repair. */
async function assess(ctx: Context, draft: Draft) {
  if (draft.flow) {
    authorize(ctx.caller, 'flowPolicy:read');
    await refuseNewExternals(ctx, draft.flow.source);
  }
  const { faults, diff, tests, preview } = await assessDraft(ctx, draft);
  if (faults.length === 0) return { preview, tests, diff };
  throw new ApiError('BAD_USER_INPUT', faults.map(({ path, message }) => `${path}: ${message}`).join('\n'));
}

export const DRAFTING_TOOLS = [
  defineTool(
    'check_draft',
    'Validates a draft, runs its flow tests, and replays past calls under it. It stores nothing.',
    z.object({ draft: draftSchema }),
    async (ctx, { draft }) => {
      const result = await assess(ctx, draft);
      const { flipped = 0, replayed = 0 } = result.preview ?? {};
      return { result, summary: `The draft is valid, and flips ${flipped} of ${replayed} past calls.` };
    },
  ),

  defineTool(
    'propose',
    'Puts a valid draft before a person. It takes effect only if they approve.',
    z.object({
      title: z.string().describe('What it does, in a line.'),
      rationale: z.string().describe('Why, in up to 2,000 characters.'),
      draft: draftSchema,
    }),
    async (ctx, input) => {
      await assess(ctx, input.draft);
      const { id, title } = await createProposal(ctx, input);
      return { proposalId: id, summary: title, result: { id, status: 'It waits for a person.' } };
    },
  ),
];
