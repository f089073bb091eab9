import type { Membership } from './covers.ts';
import { type AudienceList, describeAudience, describeList, isBelow, type Label } from './label.ts';
import { BLOCKED, type FlowPolicy, type Requires } from './policy.ts';
import { attempt, own, quote } from './source.ts';
import type { Trajectory } from './state.ts';

type Unmet =
  | { kind: 'trust'; required: string }
  | { kind: 'audience'; required: AudienceList }
  | { kind: 'prior-effect' | 'excluded-effect'; effect: string }
  | { kind: 'attention'; mark: string }
  /** Nobody can close these. */
  | { kind: 'selector' | 'arguments' | 'membership' };

/** Something that a call needs and lacks, with a sentence on what is wrong and one on what would help. */
export type Gap = Unmet & { problem: string; help: string };

function trustGaps({ trustChain }: FlowPolicy, { trust }: Label, required?: string): Gap[] {
  if (required === undefined || !isBelow(trustChain, trust, required)) return [];
  const problem = `The call needs trust ${quote(required)}, and its data is ${quote(trust)}.`;
  return [{ kind: 'trust', required, problem, help: 'Make the call in a session that has read nothing less trusted.' }];
}

function audienceGaps(membership: Membership, { audience }: Label, required: AudienceList = []): Gap[] {
  const problem = () =>
    `The call sends data to ${describeList(required)}, and that data is for ${describeAudience(audience)}.`;
  const help = 'Send it only to that audience, or make the call in a session that has not read it.';
  return attempt(
    (): Gap[] =>
      membership.covers(audience, required) ? [] : [{ kind: 'audience', required, problem: problem(), help }],
    (reason): Gap[] => [
      { kind: 'membership', problem: `${problem()} ${reason}`, help: 'An administrator can add or repair the source.' },
    ],
  );
}

const priorGap = (effect: string): Gap => ({
  kind: 'prior-effect',
  effect,
  problem: `The call needs ${quote(effect)} to have happened in this session.`,
  help: 'First run a tool that has this effect, and let it succeed.',
});

const excludedGap = (effect: string, isRecorded: boolean): Gap => ({
  kind: 'excluded-effect',
  effect,
  problem: `The call cannot follow ${quote(effect)}, which ${isRecorded ? 'has happened' : 'is under way'} in this session.`,
  help: isRecorded ? 'Make the call in another session.' : 'It can run if the earlier call is reported as failed.',
});

const attentionGap = (mark: string): Gap => ({
  kind: 'attention',
  mark,
  ...(mark === BLOCKED
    ? { problem: 'The policy blocks this call.', help: 'Only a change to the policy can allow it.' }
    : { problem: `The call needs the review ${quote(mark)}.`, help: 'An authority for this review must approve it.' }),
});

export function gapsOf(
  policy: FlowPolicy,
  state: Trajectory,
  outbound: Label,
  requires: Requires,
  membership: Membership,
) {
  const isRecorded = (effect: string) => state.recorded.includes(effect);
  return [
    ...trustGaps(policy, outbound, requires.trust),
    ...audienceGaps(membership, outbound, requires.audience),
    ...requires.prior.filter((effect) => !isRecorded(effect)).map(priorGap),
    ...requires.excluded
      .filter((effect) => isRecorded(effect) || own(state.reserved, effect))
      .map((effect) => excludedGap(effect, isRecorded(effect))),
    ...requires.attention.map(attentionGap),
  ];
}
