import { type Gate, PASS } from '../case.ts';
import { MASTER } from '../grid.ts';
import { unacknowledged } from '../onboarding.ts';

export const onboardingGate: Gate = ({ snapshot, agent, tool }) => {
  if (tool.workflow === MASTER) return PASS;
  const [first, ...others] = unacknowledged(snapshot.policies, agent.id, agent.progress);
  if (!first) return PASS;
  const which = `the policy "${first.name}"${others.length > 0 ? ` and ${others.length} more` : ''}`;
  const message = `This agent can only read until it has acknowledged ${which}; read and acknowledge what is pending, then try again.`;
  return [{ outcome: 'DENY', code: 'NOT_ONBOARDED', message }];
};
