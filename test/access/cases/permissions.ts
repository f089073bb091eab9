import { ADMINS, type Case, type Cases, EVERYONE, freshName, READERS } from '../scene.ts';

const edit = (text: Case[2]): Case => [ADMINS, 'permissions:update', text];

export default {
  'Node.PermissionsVersion': [
    READERS,
    'permissions:read',
    async (s) => (await s.admin.run('{ permissions { id } }')).id,
  ],
  'Query.permissions': [READERS, 'permissions:read', 'permissions { id rows { nodes { agent { id } } } }'],
  'Query.permissionsVersions': [READERS, 'permissions:read', 'permissionsVersions { nodes { id } }'],
  'Query.workflows': [EVERYONE, 'any', 'workflows { id }'],
  'Mutation.addWorkflow': edit(() => `addWorkflow(key: "${freshName()}", name: "New") { id }`),
  'Mutation.setCeilings': edit(
    'setCeilings(ceilings: [{ workflow: "record_data", permission: { effect: DENY } }]) { id }',
  ),
  'Mutation.setDefaultPermission': edit(
    'setDefaultPermission(workflow: "record_data", permission: { effect: DENY }) { id }',
  ),
  'Mutation.setAgentPermission': edit(
    (s) =>
      `setAgentPermission(agentId: "${s.agent.id}", workflow: "record_data", permission: { effect: ALLOW }) { id }`,
  ),
  'Mutation.setAgentTier': edit((s) => `setAgentTier(agentId: "${s.agent.id}", tier: ACT) { id }`),
  'Mutation.restorePermissions': edit('restorePermissions(version: 1) { id }'),
} satisfies Cases;
