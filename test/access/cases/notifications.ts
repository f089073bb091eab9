import { createChannel, testChannel } from '../../kit/notifications.ts';
import { ADMINS, type Cases, READERS } from '../scene.ts';

/** The test server itself, by a name that the address guard refuses, so nothing is sent. */
const url = ({ admin }) => admin.url.replace('127.0.0.1', 'localhost');
const channel = async (s) => (await createChannel(s.admin, { webhookUrl: url(s) })).id;
const delivery = async (s) => (await testChannel(s.admin, { id: await channel(s) })).id;
const update = (text) => [ADMINS, 'notifications:update', async (s) => text(await channel(s))];

export default {
  'Node.NotificationChannel': [READERS, 'notifications:read', channel],
  'Node.NotificationDelivery': [READERS, 'notifications:read', delivery],
  'Query.notificationChannels': [
    READERS,
    'notifications:read',
    (s) => channel(s).then(() => 'notificationChannels { nodes { id } }'),
  ],
  'Query.notificationDeliveries': [
    READERS,
    'notifications:read',
    (s) => delivery(s).then(() => 'notificationDeliveries { nodes { id channel { id } } }'),
  ],
  'Mutation.createNotificationChannel': [
    ADMINS,
    'notifications:update',
    (s) => `createNotificationChannel(input: { name: "ops", webhookUrl: "${url(s)}" }) { channel { id } }`,
  ],
  'Mutation.updateNotificationChannel': update(
    (id) => `updateNotificationChannel(id: "${id}", input: { enabled: false }) { id }`,
  ),
  'Mutation.deleteNotificationChannel': update((id) => `deleteNotificationChannel(id: "${id}")`),
  'Mutation.testNotificationChannel': update((id) => `testNotificationChannel(id: "${id}") { id }`),
} satisfies Cases;
