import { HEAD, tool } from './flow.ts';

export const READ = tool('search', "delta = { audience = ['internal'] }");
export const POST = tool('save_note', "requires = { audience = { contains = ['public'] } }");

/** Saves a policy, and opens the grid so that only the policy objects. */
export async function govern(admin, ...parts) {
  const query = 'mutation($source: String!) { updateFlowPolicy(source: $source) { error } }';
  const { error } = await admin.run(query, { source: HEAD + parts.join('') });
  if (error) throw new Error(error);
  for (const workflow of ['record_data', 'apply_scenario', 'send_communication'])
    await admin.setDefault(workflow, 'ALLOW');
}

/** A new agent, whose session starts under this policy. */
export async function governed(admin, ...parts) {
  await govern(admin, ...parts);
  return admin.createAgent('governed');
}

const STATE = 'label { trust audience } recordedEffects reservedEffects';

export const sessionOf = (client, id = client.sessionId) =>
  client.run(
    `query($id: ID!) { node(id: $id) { ... on Session {
      flowPolicyVersion { number } flow { ${STATE} } flowHistory { nodes { kind decision { id } state { ${STATE} } } }
    } } }`,
    { id },
  );

export const audienceOf = async (client, id?) => (await sessionOf(client, id)).flow.label.audience;

/** Each call is [tool, arguments, session]. */
export const checkMany = (agent, ...calls) =>
  agent.run('mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { outcome sequence reasons { code } } }', {
    inputs: calls.map(([name, args = {}, sessionId = agent.sessionId]) => ({ sessionId, tool: name, arguments: args })),
  });
