/** The id of a new rule, which is named after its action and matches every call unless `more` says otherwise. */
export async function createRule(admin, action: string, more = {}) {
  const input = { name: action, category: 'SECURITY', severity: 'MEDIUM', when: 'true', action, ...more };
  return (await admin.run('mutation($input: CreateRuleInput!) { createRule(input: $input) { id } }', { input })).id;
}

export async function fromTemplate(admin, template: string, more = {}) {
  const query = 'mutation($input: RuleFromTemplateInput!) { createRuleFromTemplate(input: $input) { id } }';
  return (await admin.run(query, { input: { template, ...more } })).id;
}

export const updateRule = (admin, id: string, input) =>
  admin.run('mutation($id: ID!, $input: UpdateRuleInput!) { updateRule(id: $id, input: $input) { id } }', {
    id,
    input,
  });

/** The intervention log, oldest first. */
export const logged = async (admin, fields = 'action', filter = '') =>
  (await admin.run(`{ interventions(first: 100 ${filter}) { nodes { ${fields} } } }`)).nodes.reverse();

export const actions = async (admin, filter = '') =>
  (await logged(admin, 'action', filter)).map(({ action }) => action);
