import { type Cases, EVERYONE, READERS } from '../scene.ts';

export default {
  'Node.Event': [EVERYONE, 'events:read', async (s) => (await s.agent.run('{ events { nodes { id } } }')).nodes[0].id],
  'Query.events': [EVERYONE, 'events:read', 'events { nodes { id subjectId } }'],
  'Query.verifyAuditLog': [READERS, 'events:read', 'verifyAuditLog { intact }'],
  'Subscription.events': [EVERYONE, 'events:read', 'events(after: "0", types: [SESSION_STARTED]) { id subjectId }'],
} satisfies Cases;
