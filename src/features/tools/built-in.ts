import { MASTER } from '../../engine/grid.ts';

export const REMEMBER = 'checkrein__remember';

/** The tools that the server runs itself. Every organization has them, each with its switch. */
export const BUILT_IN_TOOLS = [
  { name: REMEMBER, workflow: MASTER, description: "Adds to, edits or deletes the agent's own memories." },
];
