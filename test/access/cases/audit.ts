import { ADMINS, type Cases, READERS } from '../scene.ts';

export default {
  'Query.auditExport': [READERS, 'events:read', 'auditExport(log: EVENTS) { organizationId headHash }'],
  'Query.auditExportPage': [
    READERS,
    'decisions:read',
    'auditExportPage(log: DECISIONS, after: 0, through: 9) { lines }',
  ],
  'Mutation.eraseArguments': [
    ADMINS,
    'arguments:erase',
    async (s) => `eraseArguments(input: { decisionIds: ["${(await s.agent.check('search')).id}"] }) { count }`,
  ],
} satisfies Cases;
