import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import type { Context } from '../../../service/context.ts';
import { type Draft, draftSchema } from '../../proposals/draft.ts';
import { assessDraft } from '../../proposals/service/assess.ts';
import { faultsError } from '../../proposals/service/plan.ts';
import { createProposal } from '../../proposals/service/proposals.ts';
import { refuseNewExternals } from './confine.ts';
import { defineTool } from './tool.ts';

async function vet(ctx: Context, { flow }: Draft) {
  if (!flow) return;
  authorize(ctx.caller, 'flowPolicy:read');
  await refuseNewExternals(ctx, flow.source);
}

/** Both throw a draft's faults, for the model to repair. */
export const DRAFTING_TOOLS = [
  defineTool(
    'check_draft',
    'Validates a draft, runs its flow tests, and replays past calls under it. It stores nothing.',
    z.object({ draft: draftSchema }),
    async (ctx, { draft }) => {
      await vet(ctx, draft);
      const { faults, diff, tests, preview } = await assessDraft(ctx, draft);
      if (!preview) throw faultsError(faults);
      const summary = `The draft is valid, and flips ${preview.flipped} of ${preview.replayed} past calls.`;
      return { result: { preview, tests, diff }, summary };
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
      await vet(ctx, input.draft);
      const { id, title } = await createProposal(ctx, input, { onlyValid: true });
      return { proposalId: id, summary: title, result: { id, status: 'It waits for a person.' } };
    },
  ),
];
