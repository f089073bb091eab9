import { generateKeyPairSync } from 'node:crypto';
import { receiver } from '../../kit/notifications.ts';
import { ADMINS, type Cases, READERS } from '../scene.ts';

const pem = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });

/** The shared servers reach no loopback address, so this leaves a connection that is failing. */
const connect = async () =>
  `connectGitHub(input: { apiUrl: "${(await receiver()).url}", appId: "1", privateKey: ${JSON.stringify(pem)},
    webhookSecret: "the-secret-of-the-webhook", repository: "acme/policy" }) { status }`;

export default {
  'Query.gitHubSync': [
    READERS,
    'flowPolicy:read',
    async ({ admin }) => admin.run(`mutation { ${await connect()} }`).then(() => 'gitHubSync { webhookPath }'),
  ],
  'Mutation.connectGitHub': [ADMINS, ['settings:update', 'flowPolicy:update'], connect],
  'Mutation.disconnectGitHub': [ADMINS, 'settings:update', 'disconnectGitHub'],
  'Mutation.acceptGitHubCommit': [ADMINS, 'credentials:update', 'acceptGitHubCommit(commit: "0")'],
} satisfies Cases;
