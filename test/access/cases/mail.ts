import { addAccount } from '../../kit/mail.ts';
import { ADMINS, type Cases, freshName, READERS } from '../scene.ts';

/** With allowDown, nothing connects to it. */
const server = { host: 'localhost', port: 1, tls: 'IMPLICIT', user: 'desk' };
const SERVER = '{ host: "localhost", port: 1, tls: IMPLICIT, user: "desk" }';
const address = () => `${freshName()}@example.com`;

const account = async ({ admin }) =>
  (await addAccount(admin, { address: address(), imap: server, smtp: server, password: 'secret', allowDown: true })).id;
const update = (text) => [ADMINS, 'mailAccounts:update', async (s) => text(await account(s), s)];

export default {
  'Node.MailAccount': [READERS, 'mailAccounts:read', account],
  'Query.mailAccounts': [READERS, 'mailAccounts:read', (s) => account(s).then(() => 'mailAccounts { nodes { id } }')],
  'Mutation.addMailAccount': [
    ADMINS,
    'mailAccounts:update',
    () =>
      `addMailAccount(input: { address: "${address()}", imap: ${SERVER}, smtp: ${SERVER}, password: "secret", allowDown: true }) { id }`,
  ],
  'Mutation.updateMailAccount': update((id) => `updateMailAccount(id: "${id}", input: { sendLimit: 5 }) { id }`),
  'Mutation.removeMailAccount': update((id) => `removeMailAccount(id: "${id}")`),
  'Mutation.assignMailAccount': update(
    (id, s) => `assignMailAccount(agentId: "${s.agent.id}", accountId: "${id}") { id }`,
  ),
  'Mutation.clearMailFilters': update((_, s) => `clearMailFilters(agentId: "${s.agent.id}")`),
} satisfies Cases;
