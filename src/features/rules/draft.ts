import { z } from 'zod';
import type { Caller } from '../../auth/caller.ts';
import { badInput, notFound } from '../../common/errors.ts';
import { displayName, identifier, type Maybe, optional, text, validate, wholeNumber } from '../../common/validate.ts';
import { visibleLine } from '../../common/visible.ts';
import type { Db } from '../../db/database.ts';
import { compileRuleCondition, MAX_RULE_LENGTH } from '../../engine/conditions.ts';
import { type Measure, momentOf, refuses, type Threshold } from '../../engine/rules.ts';
import { resolveAudience } from '../agents/store.ts';
import { requireModel } from '../models/store.ts';
import { policyHistory } from '../policies/store.ts';
import { plainText } from '../versions/diff.ts';
import { draftOf, type RuleDraft } from './store.ts';

export interface ThresholdInput {
  count?: Maybe<number>;
  sum?: Maybe<{ of: Exclude<Measure, 'COUNT'>; argument?: Maybe<string>; max: number }>;
  windowSeconds: number;
}

export type RuleInput = { [K in Exclude<keyof RuleDraft, 'threshold'>]?: Maybe<RuleDraft[K]> } & {
  threshold?: Maybe<ThresholdInput>;
};

const inputSchema = z.object({
  name: optional(displayName),
  when: optional(text(MAX_RULE_LENGTH).transform((source) => plainText(source).trim())),
  cooldownSeconds: optional(wholeNumber(0, 30 * 86_400)),
});

function thresholdOf({ count, sum, windowSeconds }: ThresholdInput): Threshold {
  if ((typeof count === 'number') === Boolean(sum)) throw badInput('threshold', 'needs either a count or a sum');
  if (sum && (sum.of === 'ARGUMENT') !== Boolean(sum.argument)) {
    throw badInput('threshold.sum.argument', 'is required for, and only for, ARGUMENT');
  }
  const argument = validate(identifier.nullish(), sum?.argument, 'threshold.sum.argument') ?? null;
  return { measure: sum?.of ?? 'COUNT', argument, max: sum?.max ?? count ?? 0, windowSeconds };
}

/** What is left out stays; a null threshold or policy is removed. */
export async function applyInput(db: Db, caller: Caller, base: RuleDraft, input: RuleInput): Promise<RuleDraft> {
  const { name = base.name, when = base.when, cooldownSeconds = base.cooldownSeconds } = validate(inputSchema, input);
  return {
    name,
    when,
    cooldownSeconds,
    category: input.category ?? base.category,
    action: input.action ?? base.action,
    severity: input.severity ?? base.severity,
    judged: input.judged ?? base.judged,
    enabled: input.enabled ?? base.enabled,
    threshold: input.threshold === undefined ? base.threshold : input.threshold && thresholdOf(input.threshold),
    policyId: input.policyId === undefined ? base.policyId : input.policyId,
    appliesTo: input.appliesTo ? await resolveAudience(db, caller, input.appliesTo) : base.appliesTo,
  };
}

const LARGEST: Record<Measure, number> = { COUNT: 1e9, TOKENS: 1e15, COST_USD: 1e6, ARGUMENT: 1e9 };

/** Refuses a rule that could not do what it says. */
export async function checkRule(
  db: Db,
  organizationId: string,
  { when, threshold, action, policyId, judged, enabled }: RuleDraft,
) {
  if (judged) {
    if (action === 'DENY_CALL')
      throw badInput('action', 'cannot be DENY_CALL for a judged rule, which follows the decision');
    if (threshold) throw badInput('threshold', 'cannot be set on a judged rule');
    if (policyId === null) throw badInput('policyId', 'is required for a judged rule');
    if (enabled) await requireModel(db, organizationId);
  }
  if (momentOf(compileRuleCondition(when), threshold) === 'result' && action === 'DENY_CALL') {
    throw badInput('action', 'cannot be DENY_CALL for a rule on results, since the call has run by then');
  }
  if (threshold) {
    const { measure, max, windowSeconds } = threshold;
    validate(wholeNumber(1, 366 * 86_400), windowSeconds, 'threshold.windowSeconds');
    if (measure === 'COUNT') validate(wholeNumber(0, LARGEST.COUNT), max, 'threshold.count');
    else if (!(max >= 0 && max <= LARGEST[measure]))
      throw badInput('threshold.sum.max', `must be from 0 to ${LARGEST[measure]}`);
  }
  if (policyId === null) return;
  const policy = await policyHistory.latest({ db, organizationId }, policyId);
  if (!policy) throw notFound('policy', policyId);
  if (enabled && refuses(action) && (policy.enforcement !== 'MANDATORY' || policy.archived)) {
    throw badInput('action', `cannot refuse or stop, because "${policy.name}" is not a mandatory policy in force`);
  }
}

export function describeRule(rule: RuleDraft) {
  const { threshold, ...plain } = draftOf(rule);
  const summed = threshold && [threshold.measure, threshold.argument].join(' ').trim();
  const facts = {
    ...plain,
    threshold: threshold ? `${summed} over ${threshold.max} in ${threshold.windowSeconds} s` : 'none',
  };
  return Object.entries(facts)
    .map(([field, value]) => `${field}: ${visibleLine(String(value ?? 'none'))}`)
    .join('\n');
}
