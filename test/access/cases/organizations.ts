import { ADMINS, type Cases, EVERYONE } from '../scene.ts';

const idOf = async ({ admin }) => (await admin.run('{ viewer { organization { id } } }')).organization.id;

export default {
  'Node.Organization': [EVERYONE, 'any', idOf, { shared: true }],
  'Query.node': [EVERYONE, 'any', async (s) => `node(id: "${await idOf(s)}") { id }`, { shared: true }],
  // No scene is in the first organization.
  'Mutation.createOrganization': [[], 'none', 'createOrganization(name: "New") { organization { id } }'],
  'Mutation.updateOrganization': [ADMINS, 'settings:update', 'updateOrganization(input: { name: "New" }) { id }'],
} satisfies Cases;
