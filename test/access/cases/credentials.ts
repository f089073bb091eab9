import { setCredential } from '../../kit/notifications.ts';
import { ADMINS, type Cases, READERS } from '../scene.ts';

const stored = async ({ admin }) => (await setCredential(admin, 'TOKEN', 'value')).id;

export default {
  'Node.Credential': [READERS, 'credentials:read', stored],
  'Query.credentials': [READERS, 'credentials:read', (s) => stored(s).then(() => 'credentials { nodes { id } }')],
  'Mutation.setCredential': [ADMINS, 'credentials:update', 'setCredential(name: "TOKEN", value: "value") { id }'],
  'Mutation.deleteCredential': [
    ADMINS,
    'credentials:update',
    (s) => stored(s).then(() => 'deleteCredential(name: "TOKEN")'),
  ],
} satisfies Cases;
