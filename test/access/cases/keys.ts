import { ADMINS, type Cases, EVERYONE } from '../scene.ts';

export default {
  'Node.ApiKey': [EVERYONE, 'keys:read', (s) => s.agent.keyId],
  'Query.viewer': [EVERYONE, 'any', 'viewer { actor { id } agent { id } organization { id } }'],
  'Query.apiKeys': [EVERYONE, 'keys:read', 'apiKeys { nodes { id } }'],
  'Mutation.createApiKey': [
    ADMINS,
    'keys:update',
    'createApiKey(input: { name: "New", role: CUSTOM, scopes: ["keys:update"] }) { apiKey { id } }',
  ],
  'Mutation.revokeApiKey': [
    ADMINS,
    'keys:update',
    async (s) => `revokeApiKey(id: "${(await s.admin.createKey('VIEWER')).keyId}") { id }`,
  ],
} satisfies Cases;
