const MEMORY = 'id content category importance source confidence reliability confirmedAt expiresAt';

/** `writer` is the admin or the agent itself. */
export const remember = (writer, agent, content: string, more = {}) =>
  writer.run(`mutation($input: AddMemoryInput!) { addMemory(input: $input) { ${MEMORY} } }`, {
    input: { agentId: agent.id, sessionId: writer.sessionId, category: 'CONTEXT', content, ...more },
  });

export const editMemory = (writer, { id }, input) =>
  writer.run(`mutation($id: ID!, $input: UpdateMemoryInput!) { updateMemory(id: $id, input: $input) { ${MEMORY} } }`, {
    id,
    input: { sessionId: writer.sessionId, ...input },
  });

export const memoriesOf = async (agent, filter = {}, page = {}) =>
  (
    await agent.run(
      `query($filter: MemoryFilter, $first: Int, $after: String) { viewer { agent {
        memories(filter: $filter, first: $first, after: $after) { totalCount nodes { ${MEMORY} } pageInfo { endCursor } }
      } } }`,
      { filter, ...page },
    )
  ).agent.memories;

export const contextOf = async (agent, args = {}) =>
  (
    await agent.run(
      `query($query: String, $maxCharacters: Int) { viewer { agent { context(query: $query, maxCharacters: $maxCharacters) {
        text policies { name } omittedPolicies { name } memories { content } omittedMemories
      } } } }`,
      args,
    )
  ).agent.context;

export const writePolicy = (admin, name: string, content: string, more = {}) =>
  admin.run('mutation($input: CreatePolicyInput!) { createPolicy(input: $input) { id } }', {
    input: { name, content, category: 'SECURITY', enforcement: 'MANDATORY', ...more },
  });
