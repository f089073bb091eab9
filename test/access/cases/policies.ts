import { addPolicy } from '../../kit/policies.ts';
import { ADMINS, type Case, type Cases, EVERYONE, READERS } from '../scene.ts';

const written = ({ admin, agent }) => addPolicy(admin, { appliesTo: [agent.id] });
const about = (text: (id: string) => string) => async (scene) => text((await written(scene)).id);
const edit = (text: Case[2]): Case => [ADMINS, 'policies:update', text];

export default {
  'Node.Policy': [EVERYONE, 'policies:read', about((id) => id)],
  'Node.PolicyVersion': [EVERYONE, 'policies:read', async (s) => (await written(s)).current.id],
  'Query.policy': [EVERYONE, 'policies:read', about((id) => `policy(id: "${id}") { id versions { nodes { id } } }`)],
  'Query.policies': [EVERYONE, 'policies:read', about(() => 'policies { nodes { id current { appliesTo } } }')],
  'Query.agentsLimitedBy': [
    READERS,
    'policies:read',
    about((id) => `agentsLimitedBy(policyId: "${id}", input: { appliesTo: ["*"] }) { nodes { id } }`),
  ],
  'Mutation.createPolicy': edit(
    'createPolicy(input: { name: "New", category: CUSTOM, enforcement: MANDATORY, content: "Text" }) { id }',
  ),
  'Mutation.updatePolicy': edit(about((id) => `updatePolicy(id: "${id}", input: { priority: 1 }) { id }`)),
  'Mutation.archivePolicy': edit(about((id) => `archivePolicy(id: "${id}") { id }`)),
  'Mutation.restorePolicy': edit(about((id) => `restorePolicy(id: "${id}", version: 1) { id }`)),
  'Mutation.applyPolicyTemplates': edit('applyPolicyTemplates { id }'),
} satisfies Cases;
