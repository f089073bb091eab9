import type { Arguments } from '../arguments.ts';
import { annotate } from './annotation.ts';
import { Membership } from './covers.ts';
import { type Gap, gapsOf } from './gaps.ts';
import { audienceOf, combine, type Label, union } from './label.ts';
import { fillEntry, fillList } from './lists.ts';
import { idOf, type ToolName } from './names.ts';
import { isAutomatic, type Offer, offersOf, type Plan } from './offers.ts';
import { violation } from './parameters.ts';
import { type Contract, type FlowPolicy, NOOP, type Restriction, type Rule, type Sanitizer } from './policy.ts';
import { type Answers, type Ask, Inquiry, type Question } from './questions.ts';
import { argumentsFor, firstMatch } from './rules.ts';
import { attempt, Invalid, quote } from './source.ts';
import { narrow, type Trajectory } from './state.ts';

export interface FlowCall extends ToolName {
  arguments: Arguments;
  /** The input sanitizer that the host itself ran to get these arguments. */
  sanitizedBy?: Sanitizer;
}

export interface Judgement {
  kind: 'judged';
  /** Missing if no selector matched. */
  rule?: Rule;
  gaps: readonly Gap[];
  /** The label after plain acceptance, if that differs from the present one. */
  narrowsTo?: Label;
  effects: readonly string[];
  /** With none, the call is denied. A call that simply runs has one: `accept`, with no approvals. */
  offers: readonly Offer[];
  /** The `accept` offer that needs nobody's answer. */
  automatic?: Plan;
}

export interface CannotRun {
  kind: 'cannot-run';
  rule?: Rule;
  reason: string;
}

export type Ruling = Judgement | CannotRun | { kind: 'questions'; questions: readonly Question[] };

const NO_ANSWERS: Answers = new Map();

const questions = ({ open }: Inquiry): Ruling => ({ kind: 'questions', questions: [...open.values()] });
const denial = (gap: Gap, rule?: Rule): Judgement => ({ kind: 'judged', rule, gaps: [gap], effects: [], offers: [] });
const labelOf = ({ trust, audience }: Restriction) => ({ trust, audience: audience && audienceOf(audience) });

interface Circumstances {
  rule?: Rule;
  isConfined?: boolean;
  sanitizedBy?: Sanitizer;
}

/** Judges a contract that has no placeholders left. */
export function assess(
  policy: FlowPolicy,
  state: Trajectory,
  { requires, effects, ...contract }: Contract,
  inquiry: Inquiry,
  { rule, isConfined = false, sanitizedBy }: Circumstances = {},
): Ruling {
  const { label } = state;
  const membership = new Membership(policy, inquiry);
  const cleaned = sanitizedBy?.permits.audience?.to;
  const sent = cleaned ? { ...label, audience: audienceOf(cleaned) } : label;
  const outbound = combine(policy.trustChain, sent, labelOf(contract.forwards));
  const gaps = gapsOf(policy, state, outbound, requires, membership);
  if (inquiry.open.size > 0) return questions(inquiry);

  const delta = labelOf(contract.delta);
  const accepted = narrow(policy, label, delta);
  const offers = offersOf({
    policy,
    membership,
    tags: rule?.tags ?? [],
    gaps,
    label,
    delta,
    accepted,
    hasEffects: effects.length > 0,
    isConfined,
    isSanitized: sanitizedBy !== undefined,
  });
  if (inquiry.open.size > 0) return questions(inquiry);
  const narrowsTo = accepted === label ? undefined : accepted;
  return { kind: 'judged', rule, gaps, narrowsTo, effects, offers, automatic: offers.find(isAutomatic) };
}

/** Checks the arguments, and fills the rule's placeholders from them. */
function bind({ directory }: FlowPolicy, rule: Rule, args: Arguments) {
  const fault = rule.parameters && violation(rule.parameters, args);
  if (fault) throw new Invalid(fault);
  const { delta, forwards, requires, effects, annotator } = rule;
  const contract: Contract = {
    delta: { ...delta, audience: delta.audience && fillList(directory, delta.audience, args) },
    forwards,
    requires: { ...requires, audience: requires.audience && fillList(directory, requires.audience, args) },
    effects,
  };
  const audiences = annotator?.audiences?.flatMap((entry) => union(fillEntry(directory, entry, args)));
  return { contract, annotator: annotator && { ...annotator, audiences } };
}

/** Changes nothing. While it gives questions, add their replies to `answers` and call it again. */
export function judge(policy: FlowPolicy, state: Trajectory, call: FlowCall, answers = NO_ANSWERS): Ruling {
  const named = policy.index.about(call);
  const rule = firstMatch(named, call.arguments) ?? policy.catchAll;
  if (!rule) {
    if (named.length === 0) return { kind: 'cannot-run', reason: `The policy has no rule for ${quote(call.tool)}.` };
    const problem = `No rule for ${quote(call.tool)} matches these arguments.`;
    return denial({ kind: 'selector', problem, help: 'Use arguments that one of its rules selects.' });
  }
  if (rule.unsupported) return { kind: 'cannot-run', rule, reason: rule.unsupported };

  const bound = attempt(
    () => bind(policy, rule, argumentsFor(rule, call.arguments)),
    (problem) => denial({ kind: 'arguments', problem, help: 'Correct the arguments, and call again.' }, rule),
  );
  if ('kind' in bound) return bound;

  const inquiry = new Inquiry(answers);
  const isConfined = firstMatch(policy.confined.about(call), call.arguments) !== undefined;
  const proceed = (contract: Contract) =>
    assess(policy, state, contract, inquiry, { rule, isConfined, sanitizedBy: call.sanitizedBy });
  const { annotator } = bound;
  if (!annotator || annotator.binding.builtin === NOOP) return proceed(bound.contract);

  const subject = { name: idOf(call), description: rule.description, arguments: argumentsFor(rule, call.arguments) };
  const annotated = attempt(
    () => annotate(policy, annotator, bound.contract, subject, inquiry),
    (reason) => `The annotator ${quote(annotator.name)} gave no usable answer. ${reason}`,
  );
  if (typeof annotated === 'string') return { kind: 'cannot-run', rule, reason: annotated };
  return annotated ? proceed(annotated) : questions(inquiry);
}

const AT_ONCE = 8;

/** Asks until `rule` has no question left. A question that fails is answered with its error. */
export async function consult(rule: (answers: Answers) => Ruling, ask: Ask): Promise<Judgement | CannotRun> {
  const answers = new Map<string, unknown>();
  for (;;) {
    const ruling = rule(answers);
    if (ruling.kind !== 'questions') return ruling;
    const queue = ruling.questions.values();
    const work = async () => {
      for (const asked of queue) answers.set(asked.key, await ask(asked).catch((error: unknown) => error));
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }
}
