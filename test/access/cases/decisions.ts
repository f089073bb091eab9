import { type Cases, EVERYONE, SELF } from '../scene.ts';

const call = ({ agent }) => `{ sessionId: "${agent.sessionId}", tool: "search" }`;

export default {
  'Node.Decision': [EVERYONE, 'decisions:read', (s) => s.decision.id],
  'Query.decisions': [EVERYONE, 'decisions:read', 'decisions { nodes { id } }'],
  'Query.explainCall': [
    EVERYONE,
    'permissions:read',
    (s) => `explainCall(input: { agentId: "${s.agent.id}", tool: "search" }) { outcome }`,
  ],
  'Mutation.check': [SELF, 'none', (s) => `check(input: ${call(s)}) { id }`],
  'Mutation.checkMany': [SELF, 'none', (s) => `checkMany(inputs: [${call(s)}]) { id }`],
  'Mutation.reportResult': [
    SELF,
    'none',
    (s) => `reportResult(input: { decisionId: "${s.decision.id}", status: FAILED }) { id }`,
  ],
  'Subscription.decisions': [EVERYONE, 'decisions:read', 'decisions(after: "0") { id }'],
} satisfies Cases;
