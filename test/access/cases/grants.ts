import { grant } from '../../kit/approvals.ts';
import { ADMINS, type Cases, EVERYONE, OPERATORS } from '../scene.ts';

const granted = async ({ admin, agent }) => (await grant(admin, agent)).id;

export default {
  'Node.Grant': [EVERYONE, 'approvals:read', granted],
  'Query.grants': [EVERYONE, 'approvals:read', (s) => granted(s).then(() => 'grants { nodes { id } }')],
  'Mutation.createGrant': [
    ADMINS,
    'grants:create',
    (s) => `createGrant(input: { agentId: "${s.agent.id}", tool: "refund" }) { id }`,
  ],
  'Mutation.revokeGrant': [OPERATORS, 'grants:revoke', async (s) => `revokeGrant(id: "${await granted(s)}") { id }`],
} satisfies Cases;
