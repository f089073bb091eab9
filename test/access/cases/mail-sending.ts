import { once } from 'node:events';
import { createServer } from 'node:net';
import { memoize } from '../../../src/common/maps.ts';
import { addAccount, assignAccount } from '../../kit/mail.ts';
import { type Cases, freshName, READERS } from '../scene.ts';

/** An attempt that fails is logged too, so no mail server is needed. */
const sendIn = memoize(async ({ admin, agent }) => {
  const listener = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const server = { host: '127.0.0.1', port: listener.address().port, tls: 'IMPLICIT', user: 'desk' };
  const address = `${freshName()}@example.com`;
  const account = await addAccount(admin, { address, imap: server, smtp: server, password: 'secret', allowDown: true });
  await assignAccount(admin, agent, account.id);
  await admin.setCell(agent, 'send_communication', 'ALLOW');
  const input = { tool: 'mail__send', arguments: { to: ['ada@example.com'], subject: 'Hi', text: 'Hi.' } };
  await agent.run('mutation($input: CallToolInput!) { callTool(input: $input) { result } }', { input });
  listener.close();
  return (await admin.run('{ mailSends { nodes { id } } }')).nodes[0].id;
});

export default {
  'Node.MailSend': [READERS, 'decisions:read', sendIn],
  'Query.mailSends': [READERS, 'decisions:read', (s) => sendIn(s).then(() => 'mailSends { nodes { id } }')],
} satisfies Cases;
