import { cellOf, MASTER } from './grid.ts';
import type { AgentFacts, Snapshot } from './types.ts';

export const onTrial = ({ trialUntil }: AgentFacts, now: number) => trialUntil !== null && trialUntil.getTime() > now;

/** The workflows whose tools are worth offering to the agent: those not denied outright. */
export function offeredWorkflows({ workflows }: Snapshot, agent: AgentFacts, now: number) {
  const open = [...workflows.values()].filter((workflow) => {
    const waived = onTrial(agent, now) && workflow.key !== MASTER;
    return waived
      ? !workflow.ceilings.some(({ when, permission }) => when === null && permission.effect === 'DENY')
      : cellOf(agent.row, workflow).effective.effect !== 'DENY';
  });
  const keys = open.map(({ key }) => key);
  return keys.includes(MASTER) ? keys : [];
}
