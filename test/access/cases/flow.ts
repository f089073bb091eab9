import { ADMINS, type Cases, READERS } from '../scene.ts';

const SOURCE = JSON.stringify('[policy]\nversion = 2\n[[policy.tool]]\nname = "*"\nannotator = "noop"\n');
const SET_BATTERY = `setFlowBattery(name: "crm", source: ${SOURCE}) { name }`;

export default {
  'Node.FlowPolicyVersion': [
    READERS,
    'flowPolicy:read',
    async ({ admin }) => (await admin.run('{ flowPolicy { active { id } } }')).active.id,
  ],
  'Query.flowPolicy': [READERS, 'flowPolicy:read', 'flowPolicy { active { id } }'],
  'Query.flowBatteries': [READERS, 'flowPolicy:read', 'flowBatteries { name }'],
  'Mutation.updateFlowPolicy': [ADMINS, 'flowPolicy:update', `updateFlowPolicy(source: ${SOURCE}) { error }`],
  'Mutation.validateFlowPolicy': [ADMINS, 'flowPolicy:update', `validateFlowPolicy(source: ${SOURCE}) { error }`],
  'Mutation.restoreFlowPolicy': [ADMINS, 'flowPolicy:update', 'restoreFlowPolicy(version: 1) { error }'],
  'Mutation.setFlowEnforcement': [ADMINS, 'settings:update', 'setFlowEnforcement(enforced: true)'],
  'Mutation.setFlowBattery': [ADMINS, 'flowPolicy:update', SET_BATTERY],
  'Mutation.deleteFlowBattery': [
    ADMINS,
    'flowPolicy:update',
    ({ admin }) => admin.run(`mutation { ${SET_BATTERY} }`).then(() => 'deleteFlowBattery(name: "crm")'),
  ],
} satisfies Cases;
