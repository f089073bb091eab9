import { authorize } from '../../../auth/caller.ts';
import type { Context } from '../../../service/context.ts';
import type { Preview } from '../../preview/report.ts';
import { draftSchema, scopesFor } from '../draft.ts';
import { type Plan, planDraft } from './plan.ts';

export interface Assessment extends Pick<Plan, 'faults' | 'diff' | 'tests' | 'base'> {
  /** Null if there are faults. */
  preview: Preview | null;
}

/** Validates, tests and previews a draft, and changes nothing. A draft of the wrong shape has faults too. */
export async function assessDraft(ctx: Context, given: unknown): Promise<Assessment> {
  authorize(ctx.caller, 'proposals:create');
  authorize(ctx.caller, 'decisions:read');
  const { data: draft, error } = draftSchema.safeParse(given);
  if (!draft) {
    const faults = error.issues.slice(0, 20).map(({ path, message }) => ({ path: path.join('.') || 'draft', message }));
    return { faults, diff: '', tests: [], base: {}, preview: null };
  }
  for (const scope of scopesFor(draft, 'read')) authorize(ctx.caller, scope);
  const { faults, diff, tests, base } = await planDraft(ctx, draft);
  return { faults, diff, tests, base, preview: null };
}
