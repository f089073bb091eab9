import { type Cases, SELF } from '../scene.ts';

export default {
  'Mutation.confirmStop': [
    SELF,
    'none',
    async (s) => `confirmStop(interventionId: "${(await s.admin.intervene('pause', s.agent)).id}") { id }`,
  ],
} satisfies Cases;
