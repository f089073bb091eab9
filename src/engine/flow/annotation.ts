import { z } from 'zod';
import { distinct } from '../../common/maps.ts';
import type { Arguments } from '../arguments.ts';
import { isBelow, PUBLIC, union } from './label.ts';
import { parseList } from './lists.ts';
import type { Annotator, Contract, FlowPolicy } from './policy.ts';
import { type Inquiry, question } from './questions.ts';
import { Invalid, own, quote } from './source.ts';

const names = z.array(z.string());
const list = z.union([z.literal(PUBLIC).transform(() => [PUBLIC]), names]).nullish();
const restriction = z.strictObject({ trust: z.string().nullish(), audience: list });
const annotationAnswer = z.strictObject({
  delta: restriction,
  forwards: restriction.nullish(),
  requires: z.strictObject({
    trust: z.string().nullish(),
    audience: z.strictObject({ contains: list, within: list }).nullish(),
    attention: names,
    history: z.array(z.union([z.strictObject({ contains: z.string() }), z.strictObject({ excludes: z.string() })])),
  }),
  emits: names,
});

export const INPUT = /^\$tool_call(?:\.(name|description|arguments)|\.arguments\.(.+))?$/;

interface Subject {
  name: string;
  description?: string;
  arguments: Arguments;
}

function inputOf(reference: string, subject: Subject) {
  const [, field, argument] = INPUT.exec(reference) ?? [];
  if (argument !== undefined) return own(subject.arguments, argument) ?? null;
  return field === undefined ? subject : (own({ ...subject }, field) ?? null);
}

export function within(kind: string, allowed: readonly string[], used: readonly string[]) {
  const known = new Set(allowed);
  const stray = used.find((name) => !known.has(name));
  if (stray !== undefined) throw new Invalid(`The ${kind} ${quote(stray)} is out of bounds.`);
  return distinct(used);
}

/** The annotator's contract for a call, no looser than the rule's floor; nothing until it has answered. */
export function annotate(
  policy: FlowPolicy,
  annotator: Annotator,
  floor: Contract,
  subject: Subject,
  inquiry: Inquiry,
): Contract | undefined {
  const { trustChain, vocabulary } = policy;
  const inputs = Object.entries(annotator.inputs ?? {});
  const bounds = {
    trust_ranks: annotator.ranks ?? trustChain,
    audiences: annotator.audiences ?? [...vocabulary.audiences].sort(),
    attention_marks: annotator.marks ?? [...vocabulary.marks].sort(),
    effects: annotator.effects ?? [...vocabulary.effects].sort(),
  };
  const args = inputs.length > 0 ? Object.fromEntries(inputs.map(([k, from]) => [k, inputOf(from, subject)])) : subject;
  const declaration = { hint: annotator.hint, inputs: inputs.map(([name]) => name), ...bounds };
  const asked = question(annotator.binding, 'annotation', declaration, { args, context: {} });
  const answer = inquiry.read(asked, annotationAnswer);
  if (!answer) return undefined;

  /** Lowest first. */
  const ranks = (given?: string | null, stated?: string) =>
    [...within('rank', bounds.trust_ranks, typeof given === 'string' ? [given] : []), ...(stated ? [stated] : [])].sort(
      (a, b) => (isBelow(trustChain, a, b) ? -1 : 1),
    );
  const audience = (given?: string[] | null) =>
    given ? within('audience', [PUBLIC, ...bounds.audiences], parseList(policy.directory, given, 'none')) : undefined;
  const effects = (used: string[]) => within('effect', bounds.effects, used);
  const { delta, forwards, requires } = answer;
  return {
    delta: { trust: ranks(delta.trust, floor.delta.trust)[0], audience: audience(delta.audience) },
    forwards: { trust: ranks(forwards?.trust)[0], audience: audience(forwards?.audience) },
    requires: {
      trust: ranks(requires.trust, floor.requires.trust).at(-1),
      audience: union([...(audience(requires.audience?.contains) ?? []), ...(floor.requires.audience ?? [])]),
      prior: effects(requires.history.flatMap((item) => ('contains' in item ? [item.contains] : []))),
      excluded: effects(requires.history.flatMap((item) => ('excludes' in item ? [item.excludes] : []))),
      attention: within('mark', bounds.attention_marks, requires.attention),
    },
    effects: effects(answer.emits),
  };
}
