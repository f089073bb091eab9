import { INPUT } from '../annotation.ts';
import { type Annotator, type Authority, BLOCKED, NOOP, type Sanitizer } from '../policy.ts';
import { quote } from '../source.ts';
import { type Bound, builtinBinding } from './bindings.ts';
import { ATTEST_SCHEMA } from './merge.ts';
import type { Placed } from './place.ts';
import type { AnnotatorEntry, AuthorityEntry, SanitizerEntry } from './schema.ts';
import type { Terms } from './terms.ts';

/** Nothing for one that is left out. */
export function authorityOf({ value, place }: Placed<AuthorityEntry>, terms: Terms, bound: Bound): Authority[] {
  const { name, hint, tags = [], except_tags: exceptTags = [], permits: written = {} } = value;
  const at = place.at('permits');
  if (Object.values(written).every((permit) => permit.length === 0)) {
    throw at.error(`The authority ${quote(name)} permits nothing.`);
  }
  const { attention = [], audience_missing: missing } = written;
  if (attention.includes(BLOCKED)) throw at.at('attention').error(`Nobody may permit the mark "${BLOCKED}".`);
  if (!attention.includes('*')) terms.note('marks', attention);
  else if (attention.length > 1) throw at.at('attention').error('"*" must be the only mark of its list.');
  terms.rank(written.trust_below, at.at('trust_below'));
  terms.note('effects', [...(written.effects_containing ?? []), ...(written.prior_effects_containing ?? [])]);
  const permits = missing ? { ...written, audience_missing: terms.list(missing, at.at('audience_missing')) } : written;

  if (value.unattended_only) {
    place.at('unattended_only').warn(`unattended_only is not supported, so ${quote(name)} is never offered.`);
    return [];
  }
  const binding = bound('authorities', name);
  if (!binding) place.warn(`The authority ${quote(name)} has no binding, so it never answers.`);
  return [{ name, hint, tags, exceptTags, permits, binding }];
}

/** Nothing for one that is left out. */
export function sanitizerOf({ value, place }: Placed<SanitizerEntry>, terms: Terms, bound: Bound): Sanitizer[] {
  const { name, hint, on, tags = [], builtin } = value;
  const { audience, trust } = value.permits;
  const at = place.at('permits');
  if (!audience === !trust) throw at.error('A sanitizer permits exactly one of audience and trust.');
  if (trust && on.includes('tool_input')) throw at.error('A sanitizer on tool_input cannot change trust.');
  terms.rank(trust?.from, at.at('trust', 'from'));
  terms.rank(trust?.to, at.at('trust', 'to'));
  const list = (entries: string[], key: string) => terms.list(entries, at.at('audience', key));
  const permits = audience
    ? { audience: { from: list(audience.from, 'from'), to: list(audience.to, 'to') } }
    : { trust };

  const binding = builtin
    ? builtinBinding('sanitizers', name, builtin, place.at('builtin'))
    : bound('sanitizers', name);
  if (name === ATTEST_SCHEMA) {
    if (binding) throw place.error(`The sanitizer "${ATTEST_SCHEMA}" is reserved, and cannot be bound.`);
    place.warn(`Child agents are not supported, so "${ATTEST_SCHEMA}" is never offered.`);
    return [];
  }
  if (!binding) throw place.error(`The sanitizer ${quote(name)} has no binding under [externals.sanitizers].`);
  return [{ name, hint, on, tags, permits, binding }];
}

export function annotatorOf({ value, place }: Placed<AnnotatorEntry>, terms: Terms, bound: Bound): Annotator {
  const { builtin = value.name === NOOP ? NOOP : undefined, ...declared } = value;
  const { name, inputs = {}, ranks = [], audiences = [], marks, effects } = declared;
  for (const [input, reference] of Object.entries(inputs)) {
    if (INPUT.test(reference)) continue;
    throw place
      .at('inputs', input)
      .error(`${quote(reference)} must be $tool_call, or its .name, .description, .arguments or .arguments.NAME.`);
  }
  for (const rank of ranks) terms.rank(rank, place.at('ranks'));
  terms.choices(audiences, place.at('audiences'));
  terms.note('marks', marks);
  terms.note('effects', effects);
  const binding =
    bound('annotators', name) ?? (builtin && builtinBinding('annotators', name, builtin, place.at('builtin')));
  if (!binding) throw place.error(`The annotator ${quote(name)} has no binding under [externals.annotators].`);
  return { ...declared, binding };
}
