import { ADMINS, type Cases, EVERYONE } from '../scene.ts';

export default {
  'Node.Tool': [EVERYONE, 'permissions:read', async (s) => (await s.admin.registerTools())[0].id, { shared: true }],
  'Query.tools': [EVERYONE, 'permissions:read', 'tools { nodes { id } }'],
  'Mutation.registerTools': [
    ADMINS,
    'permissions:update',
    'registerTools(tools: [{ name: "new", workflow: "record_data" }]) { id }',
  ],
  // Switching off takes less; see keys.test.ts.
  'Mutation.setToolEnabled': [ADMINS, 'permissions:update', 'setToolEnabled(tool: "search", enabled: true) { id }'],
  'Mutation.acceptToolChange': [
    ADMINS,
    'permissions:update',
    async (s) => `acceptToolChange(tool: "${(await s.admin.registerTools())[0].id}", digest: "") { id }`,
  ],
  'Mutation.dismissTools': [
    ADMINS,
    'permissions:update',
    async (s) => {
      await s.agent.check('unheard_of');
      return 'dismissTools';
    },
  ],
} satisfies Cases;
