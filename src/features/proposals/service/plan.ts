import { setImmediate } from 'node:timers/promises';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { present } from '../../../common/maps.ts';
import { maskText } from '../../../common/secrets.ts';
import { visible } from '../../../common/visible.ts';
import type { FlowPolicy } from '../../../engine/flow/index.ts';
import type { Context } from '../../../service/context.ts';
import { readSurroundings, type Surroundings, type TestOutcome } from '../../flow/draft.ts';
import { validateFor } from '../../flow/service/edits.ts';
import { FLOW, type FlowContent } from '../../flow/store.ts';
import { type Edit, GRID } from '../../permissions/entries.ts';
import { gridHistory } from '../../permissions/store.ts';
import { applyInput, checkRule, describeRule } from '../../rules/draft.ts';
import { type RuleDraft, ruleHistory } from '../../rules/store.ts';
import type { RuleVersion } from '../../rules/tables.ts';
import { BLANK_RULE } from '../../rules/templates.ts';
import { lineDiff } from '../../versions/diff.ts';
import type { Draft } from '../draft.ts';
import type { Base } from '../tables.ts';
import { type Attempt, planGrid } from './plan-grid.ts';

export interface Fault {
  /** Where in the draft, such as `rules.0`. */
  path: string;
  message: string;
}

/** A flow policy that has passed its tests, with what it was judged against. */
export interface FlowChange {
  content: FlowContent;
  policy: FlowPolicy;
  around: Surroundings;
}

/** A draft as the writes that would carry it out. It is whole only if it has no faults. */
export interface Plan {
  faults: Fault[];
  base: Base;
  diff: string;
  tests: TestOutcome[];
  grid: Edit[];
  rules: { rule: RuleDraft; base: RuleVersion | undefined }[];
  flow?: FlowChange;
}

function addDiff(plan: Plan, heading: string, lines: string) {
  if (lines) plan.diff += visible(`${plan.diff && '\n\n'}${heading}\n${lines}`);
}

async function planRule({ db, caller }: Context, plan: Plan, { id, ...input }: NonNullable<Draft['rules']>[number]) {
  const { organizationId } = caller;
  const base = id ? await ruleHistory.latest({ db, organizationId }, id) : undefined;
  if (id && !base) throw notFound('rule', id);
  if (base && base.subject in plan.base) throw badInput('id', 'is listed twice');
  if (base) plan.base[base.subject] = base.number;
  const lacking = !base && (['name', 'when', 'action'] as const).find((field) => !input[field]);
  if (lacking) throw badInput(lacking, 'is required for a new rule');
  const rule = await applyInput(db, caller, base ?? BLANK_RULE, input);
  await checkRule(db, organizationId, rule);
  plan.rules.push({ rule, base });
  addDiff(plan, `Rule ${JSON.stringify(rule.name)}`, lineDiff(base && describeRule(base), describeRule(rule)));
}

async function planFlow(ctx: Context, plan: Plan, { source, tests }: NonNullable<Draft['flow']>) {
  const around = await readSurroundings(ctx.db, ctx.caller.organizationId);
  const { active } = around;
  plan.base[FLOW] = active.number;
  const verdict = await validateFor(ctx, { source, tests: tests ?? active.tests }, around);
  plan.tests = verdict.tests;
  addDiff(plan, 'Flow policy', lineDiff(active.source, source));
  if (verdict.error !== null) throw new ApiError('BAD_USER_INPUT', verdict.error);
  const { content, policy } = verdict;
  plan.flow = { content, policy, around };
  for (const name of new Set([...active.tests, ...content.tests].map((test) => test.name))) {
    const [before, after] = [active, content].map((side) => side.tests.find((test) => test.name === name)?.source);
    addDiff(plan, `Flow test ${JSON.stringify(name)}`, lineDiff(before, after ?? ''));
  }
}

/** Checks each part with its own feature's validation. It writes nothing; flow tests ask the policy's externals. */
export async function planDraft(ctx: Context, draft: Draft) {
  const plan: Plan = { faults: [], base: {}, diff: '', tests: [], grid: [], rules: [] };
  const attempt: Attempt = async (path, step) => {
    // Many steps do no I/O, and together would keep a stop waiting.
    await setImmediate();
    try {
      await step();
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 'FORBIDDEN' || error.code === 'UNAVAILABLE') throw error;
      plan.faults.push({ path, message: await maskText(error.message) });
    }
  };
  const { grid, rules = [], flow } = draft;
  if (grid) {
    // Read before the entries, so that an edit in between shows as a moved base.
    plan.base[GRID] = present(
      await gridHistory.latest({ db: ctx.db, organizationId: ctx.caller.organizationId }, GRID),
    ).number;
    const { edits, diff } = await planGrid(ctx, grid, attempt);
    plan.grid = edits;
    addDiff(plan, 'Permissions', diff);
  }
  for (const [i, rule] of rules.entries()) await attempt(`rules.${i}`, () => planRule(ctx, plan, rule));
  if (flow) await attempt('flow', () => planFlow(ctx, plan, flow));
  return plan;
}

export const faultsError = (faults: readonly Fault[]) =>
  new ApiError('BAD_USER_INPUT', faults.map(({ path, message }) => `${path}: ${message}`).join('\n'), 'draft');
