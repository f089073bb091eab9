import { groupBy, indexBy, present } from '../../common/maps.ts';
import type { Membership } from './covers.ts';
import type { Gap } from './gaps.ts';
import { type Audience, type AudienceList, audienceOf, isBelow, type Label, sameLabel } from './label.ts';
import { type Authority, BLOCKED, type FlowPolicy, type Sanitizer, type SanitizerPoint } from './policy.ts';
import { attempt } from './source.ts';
import { narrow } from './state.ts';

export interface Approval {
  authority: Authority;
  gaps: readonly Gap[];
}

/** A way to run the call as it is, once every approval is given. `label` is the trajectory's label afterwards. */
export type Plan = { approvals: readonly Approval[]; label: Label } & (
  | { kind: 'accept' | 'withhold' }
  | { kind: 'sanitize-output'; sanitizer: Sanitizer }
);

/** After `sanitize-input`, judge the cleaned call again with `sanitizedBy`. */
export type Offer = Plan | { kind: 'sanitize-input'; sanitizer: Sanitizer };

export interface Situation {
  policy: FlowPolicy;
  membership: Membership;
  tags: readonly string[];
  gaps: readonly Gap[];
  label: Label;
  delta: Partial<Label>;
  /** The label after plain acceptance. */
  accepted: Label;
  hasEffects: boolean;
  isConfined: boolean;
  isSanitized: boolean;
}

const shares = (tags: readonly string[], others: readonly string[]) => tags.some((tag) => others.includes(tag));
const serves = ({ tags }: Authority | Sanitizer, s: Situation) => tags.length === 0 || shares(tags, s.tags);

/** A lookup that fails costs only the offer that needed it. */
const covers = (s: Situation, audience: Audience, list: AudienceList) =>
  attempt(
    () => s.membership.covers(audience, list),
    () => false,
  );

function closes(s: Situation, authority: Authority, gap: Gap) {
  const { permits } = authority;
  if (gap.kind === 'attention') {
    return gap.mark !== BLOCKED && permits.attention?.some((mark) => mark === '*' || mark === gap.mark);
  }
  if (!serves(authority, s) || shares(authority.exceptTags, s.tags)) return false;
  switch (gap.kind) {
    case 'trust':
      return permits.trust_below !== undefined && !isBelow(s.policy.trustChain, permits.trust_below, gap.required);
    case 'audience':
      return permits.audience_missing && covers(s, audienceOf(permits.audience_missing), gap.required);
    case 'prior-effect':
      return permits.prior_effects_containing?.includes(gap.effect);
    case 'excluded-effect':
      return permits.effects_containing?.includes(gap.effect);
    default:
      return false;
  }
}

/** Every combination would be exponential. Each authority leads one, in which it takes all the gaps that it can. */
function assignments(s: Situation): Approval[][] {
  if (s.gaps.length === 0) return [[]];
  const able = s.gaps.map((gap) => s.policy.authorities.filter((authority) => closes(s, authority, gap)));
  if (able.some((authorities) => authorities.length === 0)) return [];
  const choices = s.policy.authorities.map((lead) => able.map((all) => (all.includes(lead) ? lead : present(all[0]))));
  return [...indexBy(choices, (chosen) => JSON.stringify(chosen.map(({ name }) => name))).values()].map((chosen) =>
    [...groupBy(s.gaps, (gap) => present(chosen[s.gaps.indexOf(gap)]))].map(([authority, gaps]) => ({
      authority,
      gaps,
    })),
  );
}

const sanitizersOn = (s: Situation, point: SanitizerPoint) =>
  s.policy.sanitizers.filter((sanitizer) => sanitizer.on.includes(point) && serves(sanitizer, s));

/** The label of the result once cleaned, if the sanitizer applies to it. */
function cleaned(s: Situation, { permits: { audience, trust } }: Sanitizer): Partial<Label> | undefined {
  const { delta } = s;
  if (audience && covers(s, delta.audience ?? [], audience.from))
    return { ...delta, audience: audienceOf(audience.to) };
  const isTooLow = trust && delta.trust !== undefined && isBelow(s.policy.trustChain, delta.trust, trust.from);
  return trust && !isTooLow ? { ...delta, trust: trust.to } : undefined;
}

function plans(s: Situation, approvals: Approval[]): Plan[] {
  const all: Plan[] = [{ kind: 'accept', approvals, label: s.accepted }];
  if (s.accepted === s.label || !s.isConfined) return all;
  for (const sanitizer of sanitizersOn(s, 'tool_output')) {
    const delta = cleaned(s, sanitizer);
    const label = delta && narrow(s.policy, s.label, delta);
    if (label && !sameLabel(label, s.accepted)) all.push({ kind: 'sanitize-output', sanitizer, approvals, label });
  }
  return s.hasEffects ? [...all, { kind: 'withhold', approvals, label: s.label }] : all;
}

function inputOffers(s: Situation): Offer[] {
  const gap = s.gaps.find((found) => found.kind === 'audience');
  if (!gap || s.isSanitized) return [];
  return sanitizersOn(s, 'tool_input')
    .filter(
      ({ permits: { audience } }) =>
        audience && covers(s, audienceOf(audience.to), gap.required) && covers(s, s.label.audience, audience.from),
    )
    .map((sanitizer) => ({ kind: 'sanitize-input', sanitizer }));
}

export const offersOf = (s: Situation): Offer[] => [
  ...assignments(s).flatMap((approvals) => plans(s, approvals)),
  ...inputOffers(s),
];

export const isAutomatic = (offer: Offer): offer is Plan =>
  offer.kind === 'accept' && offer.approvals.every(({ authority }) => authority.binding?.builtin === 'approve');
