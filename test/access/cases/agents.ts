import { ADMINS, type Cases, EVERYONE, freshName } from '../scene.ts';

export default {
  'Node.Agent': [EVERYONE, 'agents:read', (s) => s.agent.id],
  'Query.agent': [EVERYONE, 'agents:read', (s) => `agent(id: "${s.agent.id}") { id }`],
  'Query.agents': [EVERYONE, 'agents:read', 'agents { nodes { id } }'],
  'Mutation.createAgent': [
    ADMINS,
    'agents:update',
    () => `createAgent(input: { handle: "${freshName()}" }) { agent { id } }`,
  ],
  'Mutation.updateAgent': [
    ADMINS,
    'agents:update',
    (s) => `updateAgent(agentId: "${s.agent.id}", input: { name: "New" }) { id }`,
  ],
  'Mutation.retireAgent': [ADMINS, 'agents:update', (s) => `retireAgent(agentId: "${s.agent.id}") { id }`],
  'Mutation.setAgentTrial': [
    ADMINS,
    'permissions:update',
    (s) => `setAgentTrial(agentId: "${s.agent.id}", until: "2999-01-01T00:00:00Z") { id }`,
  ],
} satisfies Cases;
