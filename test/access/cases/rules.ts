import { createRule, logged } from '../../kit/rules.ts';
import { ADMINS, type Cases, OPERATORS, READERS } from '../scene.ts';

const quietRule = ({ admin }) => createRule(admin, 'LOG_ONLY', { when: 'false' });

export default {
  'Node.Rule': [READERS, 'rules:read', quietRule],
  'Node.RuleVersion': [
    READERS,
    'rules:read',
    async (s) => (await s.admin.run(`{ rule(id: "${await quietRule(s)}") { current { id } } }`)).current.id,
  ],
  'Query.rule': [READERS, 'rules:read', async (s) => `rule(id: "${await quietRule(s)}") { id }`],
  'Query.rules': [READERS, 'rules:read', 'rules { nodes { id } }'],
  'Query.interventionCounts': [READERS, 'interventions:read', 'interventionCounts { total }'],
  'Mutation.createRule': [
    ADMINS,
    'rules:update',
    'createRule(input: { name: "Never", category: SECURITY, when: "false", action: ALERT, severity: LOW }) { id }',
  ],
  'Mutation.createRuleFromTemplate': [
    ADMINS,
    'rules:update',
    'createRuleFromTemplate(input: { template: SPEND }) { id }',
  ],
  'Mutation.updateRule': [
    ADMINS,
    'rules:update',
    async (s) => `updateRule(id: "${await quietRule(s)}", input: { enabled: false }) { id }`,
  ],
  'Mutation.restoreRule': [
    ADMINS,
    'rules:update',
    async (s) => `restoreRule(id: "${await quietRule(s)}", version: 1) { id }`,
  ],
  'Mutation.acknowledgeAlert': [
    OPERATORS,
    'alerts:acknowledge',
    async ({ admin, agent }) => {
      const id = await createRule(admin, 'ALERT');
      await agent.check('search');
      const [alert] = await logged(admin, 'id', `ruleId: "${id}"`);
      return `acknowledgeAlert(id: "${alert.id}") { id }`;
    },
  ],
} satisfies Cases;
