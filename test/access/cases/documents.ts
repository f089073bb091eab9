import { upload } from '../../kit/documents.ts';
import { ADMINS, type Cases, freshName, READERS } from '../scene.ts';

const documentIn = async ({ admin, agent }) => (await upload(admin, freshName(), 'text', [agent])).id;

export default {
  'Node.Document': [READERS, 'documents:read', documentIn],
  'Query.documents': [READERS, 'documents:read', (s) => documentIn(s).then(() => 'documents { nodes { id } }')],
  'Mutation.uploadDocument': [
    ADMINS,
    'documents:update',
    () => `uploadDocument(input: { name: "${freshName()}", mediaType: "text/plain", base64: "aGk=" }) { id }`,
  ],
  'Mutation.authorizeDocument': [
    ADMINS,
    'documents:update',
    async (s) => `authorizeDocument(id: "${await documentIn(s)}", agentIds: ["${s.agent.id}"]) { id }`,
  ],
  'Mutation.deleteDocument': [ADMINS, 'documents:update', async (s) => `deleteDocument(id: "${await documentIn(s)}")`],
} satisfies Cases;
