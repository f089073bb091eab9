import { setModel, UNREACHED } from '../../kit/model.ts';
import { ADMINS, type Cases, READERS } from '../scene.ts';

const withModel = (text) => (s) => setModel(s.admin, { baseUrl: UNREACHED }).then(() => text);

export default {
  'Query.model': [READERS, 'rules:read', withModel('model { name judgingTokensToday }')],
  'Mutation.setModel': [
    ADMINS,
    ['settings:update', 'decisions:read'],
    `setModel(input: { provider: OPENAI_COMPATIBLE, name: "any", baseUrl: "${UNREACHED}" }) { name }`,
  ],
  'Mutation.removeModel': [ADMINS, 'settings:update', withModel('removeModel')],
} satisfies Cases;
