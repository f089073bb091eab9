const FIELDS = '{ id name mediaType size sha256 agentIds }';

export const authorize = (admin, id, agents) =>
  admin.run(`mutation($id: ID!, $ids: [ID!]!) { authorizeDocument(id: $id, agentIds: $ids) ${FIELDS} }`, {
    id,
    ids: agents.map((agent) => agent.id),
  });

export async function upload(admin, name, content, agents?, more = {}) {
  const input = { name, mediaType: 'text/plain', base64: Buffer.from(content).toString('base64'), ...more };
  const query = `mutation($input: UploadDocumentInput!) { uploadDocument(input: $input) ${FIELDS} }`;
  const document = await admin.run(query, { input });
  return agents ? authorize(admin, document.id, agents) : document;
}
