const POLICY = 'id current { id number name content enforcement priority appliesTo archived diff note }';

/** The new policy's id, with its current version. */
export function addPolicy(admin, more = {}) {
  const input = { name: 'Rules', category: 'CUSTOM', enforcement: 'MANDATORY', content: 'Be brief.', ...more };
  return admin.run(`mutation($input: CreatePolicyInput!) { createPolicy(input: $input) { ${POLICY} } }`, { input });
}

export const createPolicy = (admin, name, content, enforcement = 'MANDATORY') =>
  addPolicy(admin, { name, content, enforcement, category: 'SECURITY' });

export function updatePolicy(admin, { id }, input) {
  const query = `mutation($id: ID!, $input: UpdatePolicyInput!) { updatePolicy(id: $id, input: $input) { ${POLICY} } }`;
  return admin.run(query, { id, input });
}

export const reword = (admin, policy, content) => updatePolicy(admin, policy, { content });

export function archivePolicy(admin, { id }, archived = true) {
  const query = `mutation($id: ID!, $archived: Boolean) { archivePolicy(id: $id, archived: $archived) { ${POLICY} } }`;
  return admin.run(query, { id, archived });
}

export function restorePolicy(admin, { id }, version: number) {
  const query = `mutation($id: ID!, $version: Int!) { restorePolicy(id: $id, version: $version) { ${POLICY} } }`;
  return admin.run(query, { id, version });
}

export const pendingFor = async (admin, { id }) =>
  (
    await admin.run('query($id: ID!) { agent(id: $id) { onboarding { pending { name } } } }', { id })
  ).onboarding.pending.map(({ name }) => name);

/** Acknowledges the policies as they were when they were returned, and gives the status. */
export async function acknowledge(agent, ...policies) {
  const query = 'mutation($ids: [ID!]!) { acknowledgePolicies(versionIds: $ids) { status } }';
  return (await agent.run(query, { ids: policies.map(({ current }) => current.id) })).status;
}

export async function initiate(admin, { id }, verb: 'initiate' | 'reinitiate' = 'initiate') {
  return (await admin.run(`mutation($id: ID!) { ${verb}Onboarding(agentId: $id) { status } }`, { id })).status;
}

export function forceComplete(admin, { id }, reason = 'Migration') {
  const query =
    'mutation($id: ID!, $reason: String!) { forceCompleteOnboarding(agentId: $id, reason: $reason) { status forced } }';
  return admin.run(query, { id, reason });
}

export const retire = (admin, { id }) => admin.run('mutation($id: ID!) { retireAgent(agentId: $id) { id } }', { id });

/** The handles of the agents that an edit would limit. Without a policy, those that a new one would. */
export async function limitedBy(admin, policy, input) {
  const query =
    'query($id: ID, $input: UpdatePolicyInput!) { agentsLimitedBy(policyId: $id, input: $input) { nodes { handle } } }';
  return (await admin.run(query, { id: policy?.id, input })).nodes.map(({ handle }) => handle).sort();
}
