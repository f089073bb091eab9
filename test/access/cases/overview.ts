import { type Cases, READERS } from '../scene.ts';

export default {
  'Query.overview': [READERS, 'policies:read', 'overview { policies { total } onboarding { total } }'],
} satisfies Cases;
