import { authorize } from '../../../auth/caller.ts';
import type { Maybe } from '../../../common/validate.ts';
import type { Context } from '../../../service/context.ts';
import type { Preview } from '../../preview/report.ts';
import { type Progress, previewChange } from '../../preview/service.ts';
import { draftSchema } from '../draft.ts';
import { type Plan, planDraft } from './plan.ts';

const MAX_FAULTS = 20;
const PROGRESS_MS = 1000;

export interface Assessment extends Pick<Plan, 'faults' | 'diff' | 'tests' | 'base'> {
  /** Null if there are faults. */
  preview: Preview | null;
}

export interface AssessmentStep extends Progress {
  assessment: Assessment | null;
}

/** A draft's conditions can test any logged argument, and its preview tells the result. */
function authorizeAssessing({ caller }: Context) {
  authorize(caller, 'proposals:create');
  authorize(caller, 'decisions:read');
}

async function* assessing(ctx: Context, given: unknown, since: Maybe<Date>): AsyncGenerator<Progress, Assessment> {
  const { data: draft, error } = draftSchema.safeParse(given);
  if (!draft) {
    const faults = error.issues
      .slice(0, MAX_FAULTS)
      .map(({ path, message }) => ({ path: path.join('.') || 'draft', message }));
    return { faults, diff: '', tests: [], base: {}, preview: null };
  }
  const plan = await planDraft(ctx, draft);
  const { faults, diff, tests, base } = plan;
  return { faults, diff, tests, base, preview: faults.length > 0 ? null : yield* previewChange(ctx, plan, since) };
}

/** Validates, tests and previews a draft, and changes nothing. A draft of the wrong shape has faults too. */
export async function assessDraft(ctx: Context, draft: unknown, since?: Maybe<Date>) {
  authorizeAssessing(ctx);
  const steps = assessing(ctx, draft, since);
  for (;;) {
    const step = await steps.next();
    if (step.done) return step.value;
  }
}

/** The same, with the replay's progress about once a second. The last step holds the assessment. */
export function watchAssessment(ctx: Context, draft: unknown, since: Maybe<Date>) {
  authorizeAssessing(ctx);
  return (async function* (): AsyncGenerator<AssessmentStep> {
    const steps = assessing(ctx, draft, since);
    let progress = { done: 0, total: 0 };
    for (let due = 0; ; ) {
      const step = await steps.next();
      if (step.done) return yield { ...progress, assessment: step.value };
      progress = step.value;
      if (performance.now() < due) continue;
      due = performance.now() + PROGRESS_MS;
      yield { ...progress, assessment: null };
    }
  })();
}
