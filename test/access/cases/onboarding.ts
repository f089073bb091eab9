import { addPolicy } from '../../kit/policies.ts';
import { ADMINS, type Case, type Cases, EVERYONE, SELF } from '../scene.ts';

const versionId = async ({ admin, agent }) => (await addPolicy(admin, { appliesTo: [agent.id] })).current.id;

const steer = (field: string, more = ''): Case => [
  ADMINS,
  'policies:update',
  (s) => `${field}(agentId: "${s.agent.id}" ${more}) { status }`,
];

export default {
  'Query.onboardings': [EVERYONE, 'policies:read', 'onboardings { nodes { id } }'],
  'Query.complianceReport': [EVERYONE, 'policies:read', 'complianceReport { nodes { agent { id } compliant } }'],
  'Mutation.initiateOnboarding': steer('initiateOnboarding'),
  'Mutation.reinitiateOnboarding': steer('reinitiateOnboarding'),
  'Mutation.forceCompleteOnboarding': steer('forceCompleteOnboarding', 'reason: "Migration"'),
  'Mutation.checkPolicyChanges': [ADMINS, 'policies:update', 'checkPolicyChanges { nodes { id } }'],
  'Mutation.acknowledgePolicy': [
    SELF,
    'none',
    async (s) => `acknowledgePolicy(versionId: "${await versionId(s)}") { status }`,
  ],
  'Mutation.acknowledgePolicies': [
    SELF,
    'none',
    async (s) => `acknowledgePolicies(versionIds: ["${await versionId(s)}"]) { status }`,
  ],
  'Subscription.onboarding': [EVERYONE, 'policies:read', (s) => `onboarding(agentId: "${s.agent.id}") { status }`],
} satisfies Cases;
