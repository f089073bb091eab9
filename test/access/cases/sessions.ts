import { type Cases, EVERYONE, OPERATORS, SELF } from '../scene.ts';

export default {
  'Node.Session': [EVERYONE, 'agents:read', (s) => s.agent.sessionId],
  'Mutation.startSession': [SELF, 'none', 'startSession { id agent { id } }'],
  'Mutation.endSession': [
    [...OPERATORS, ...SELF],
    'sessions:end',
    async (s) => `endSession(id: "${await s.agent.startSession()}") { id }`,
  ],
  'Mutation.resetSessionLabel': [
    OPERATORS,
    'sessions:reset',
    (s) => `resetSessionLabel(id: "${s.agent.sessionId}") { id }`,
  ],
} satisfies Cases;
