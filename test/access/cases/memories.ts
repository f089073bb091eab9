import { ADMINS, type Cases, EVERYONE, SELF } from '../scene.ts';

const WRITERS = [...ADMINS, ...SELF];

const add = ({ agent }) =>
  `addMemory(input: { agentId: "${agent.id}", sessionId: "${agent.sessionId}", category: SKILL, content: "Ask first." }) { id }`;

const ownNote = async (s) => (await s.agent.run(`mutation { ${add(s)} }`)).id;

export default {
  'Node.Memory': [EVERYONE, 'memories:read', ownNote],
  'Mutation.addMemory': [WRITERS, 'memories:update', add],
  'Mutation.updateMemory': [
    WRITERS,
    'memories:update',
    async (s) => `updateMemory(id: "${await ownNote(s)}", input: { sessionId: "${s.agent.sessionId}" }) { id }`,
  ],
  'Mutation.confirmMemory': [
    WRITERS,
    'memories:update',
    async (s) => `confirmMemory(id: "${await ownNote(s)}", sessionId: "${s.agent.sessionId}") { id }`,
  ],
  'Mutation.deleteMemory': [
    WRITERS,
    'memories:update',
    async (s) => `deleteMemory(id: "${await ownNote(s)}", sessionId: "${s.agent.sessionId}") { id }`,
  ],
  'Mutation.decayMemories': [ADMINS, 'memories:update', (s) => `decayMemories(agentId: "${s.agent.id}") { count }`],
  'Mutation.pruneMemories': [ADMINS, 'memories:update', (s) => `pruneMemories(agentId: "${s.agent.id}") { count }`],
} satisfies Cases;
