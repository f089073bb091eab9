import { memoize } from '../../../src/common/maps.ts';
import { yellAbout } from '../../kit/yells.ts';
import { type Cases, EVERYONE, OPERATORS, SELF } from '../scene.ts';

/** One for each scene, since an agent's yells are limited. */
const yellIn = memoize(async ({ agent }) => (await yellAbout(agent)).id);

export default {
  'Node.Yell': [EVERYONE, 'diagnostics:read', yellIn],
  'Query.yells': [EVERYONE, 'diagnostics:read', (s) => yellIn(s).then(() => 'yells(status: ALL) { nodes { id } }')],
  'Mutation.yell': [
    SELF,
    'none',
    async ({ agent }) => `yell(decisionId: "${(await agent.check('unheard_of')).id}", message: "Why?") { id }`,
  ],
  'Mutation.resolveYell': [
    OPERATORS,
    'diagnostics:update',
    async (s) => `resolveYell(id: "${await yellIn(s)}") { id }`,
  ],
  'Mutation.reopenYell': [OPERATORS, 'diagnostics:update', async (s) => `reopenYell(id: "${await yellIn(s)}") { id }`],
} satisfies Cases;
