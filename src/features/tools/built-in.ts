import { MASTER } from '../../engine/grid.ts';
import { MAIL_BUILT_INS } from '../mail/catalog.ts';

export const POLICIES = 'checkrein__policies';
export const ACKNOWLEDGE = 'checkrein__acknowledge';
export const REMEMBER = 'checkrein__remember';
export const RECALL = 'checkrein__recall';
export const BUDGETS = 'checkrein__budgets';
export const YELL = 'checkrein__yell';

export const DESCRIPTIONS = {
  [POLICIES]: "Reads the organization's written policies for this agent, and says which await acknowledgement.",
  [ACKNOWLEDGE]: `Acknowledges policies that the agent has read with ${POLICIES} and will follow.`,
  [REMEMBER]: "Adds to, edits or deletes the agent's own memories.",
  [RECALL]: "Searches the agent's memories. They are notes, and never override a policy.",
  [BUDGETS]: "Reads the agent's limits, and what is left of each.",
  [YELL]: "Tells the organization's people that a refusal was confusing or seems wrong. It changes no decision.",
};

/** The tools that the server runs itself. Every organization has them, each with its switch. */
export const BUILT_IN_TOOLS = [
  ...Object.entries(DESCRIPTIONS).map(([name, description]) => ({ name, workflow: MASTER, description })),
  ...MAIL_BUILT_INS,
];
