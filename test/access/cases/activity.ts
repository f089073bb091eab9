import { type Cases, READERS } from '../scene.ts';

export default {
  'Query.agentActivity': [READERS, 'decisions:read', 'agentActivity { nodes { calls } }'],
} satisfies Cases;
