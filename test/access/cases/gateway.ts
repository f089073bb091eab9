import { type Cases, SELF } from '../scene.ts';

export default {
  'Mutation.callTool': [
    SELF,
    'none',
    (s) =>
      `callTool(input: { tool: "checkrein__budgets", sessionId: "${s.agent.sessionId}" }) { decision { id } result }`,
  ],
} satisfies Cases;
