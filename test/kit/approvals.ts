import { setTimeout as sleep } from 'node:timers/promises';

const HELD = 'id outcome retryAt reasons { code message } approval { id status expiresAt } grant { id }';

/** A check, with its approval and its grant. */
export const ask = (agent, args = {}, tool = 'refund', more = {}) => agent.check(tool, args, more, HELD);

/** The id of the approval that the call waits for. */
export const hold = async (agent, args = {}, tool = 'refund') => (await ask(agent, args, tool)).approval.id;

/** `verb` is approve or reject. */
export const answer = (admin, verb, id, comment?) =>
  admin.run(
    `mutation($id: ID!, $comment: String) { ${verb}Call(id: $id, comment: $comment) { status answeredAt expiresAt } }`,
    { id, comment },
  );

export const grant = (admin, agent, more = {}) =>
  admin.run('mutation($input: CreateGrantInput!) { createGrant(input: $input) { id createdAt expiresAt } }', {
    input: { agentId: agent.id, tool: 'refund', ...more },
  });

export const passing = (deadline) => sleep(Date.parse(deadline) - Date.now() + 5);
