export const createPolicy = (admin, name, content, enforcement = 'MANDATORY') =>
  admin.run('mutation($input: CreatePolicyInput!) { createPolicy(input: $input) { id } }', {
    input: { name, content, enforcement, category: 'SECURITY' },
  });

export const reword = (admin, { id }, content) =>
  admin.run('mutation($id: ID!, $input: UpdatePolicyInput!) { updatePolicy(id: $id, input: $input) { id } }', {
    id,
    input: { content },
  });

export const pendingFor = async (admin, { id }) =>
  (
    await admin.run('query($id: ID!) { agent(id: $id) { onboarding { pending { name } } } }', { id })
  ).onboarding.pending.map(({ name }) => name);
