export type Enforcement = 'MANDATORY' | 'RECOMMENDED' | 'INFORMATIONAL';

export type OnboardingStatus = 'NOT_STARTED' | 'IN_PROGRESS' | 'COMPLETED' | 'NEEDS_RENEWAL';

export const EVERY_AGENT = '*';

/** A written policy's version, as far as it binds. */
export interface PolicyFacts {
  /** The policy's id. */
  subject: string;
  name: string;
  enforcement: Enforcement;
  appliesTo: readonly string[];
  /** The number of the version that last called for a new acknowledgement. */
  wording: number;
}

/** How far an agent has come. Null until onboarding is initiated or something is acknowledged. */
export type Progress = {
  /** The wording that it has acknowledged, by policy. */
  acknowledged: Record<string, number>;
  /** Whether there has been a moment with nothing pending. */
  completed: boolean;
} | null;

export const applies = ({ appliesTo }: Pick<PolicyFacts, 'appliesTo'>, agentId: string) =>
  appliesTo[0] === EVERY_AGENT || appliesTo.includes(agentId);

export const isAcknowledged = ({ subject, wording }: PolicyFacts, progress: Progress) =>
  progress?.acknowledged[subject] === wording;

export const unacknowledged = <P extends PolicyFacts>(
  policies: readonly P[],
  agentId: string,
  progress: Progress,
  enforcement: Enforcement = 'MANDATORY',
) =>
  policies.filter(
    (policy) => policy.enforcement === enforcement && !isAcknowledged(policy, progress) && applies(policy, agentId),
  );

export function onboardingStatus(
  policies: readonly PolicyFacts[],
  agentId: string,
  progress: Progress,
): OnboardingStatus {
  if (!progress) return 'NOT_STARTED';
  if (unacknowledged(policies, agentId, progress).length === 0) return 'COMPLETED';
  return progress.completed ? 'NEEDS_RENEWAL' : 'IN_PROGRESS';
}
