import type { Enforcement } from '../../engine/onboarding.ts';
import { enumOf } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import { policyRows, policyVersionRows } from './service/queries.ts';
import type { PolicyCategory } from './tables.ts';

export { policyDiff } from './service/queries.ts';

export const PolicyRef = nodeRef('Policy', policyRows.find);

export const PolicyVersionRef = nodeRef('PolicyVersion', policyVersionRows.find);

export const PolicyCategoryEnum = enumOf<PolicyCategory>('PolicyCategory', 'What a written policy is about.', {
  CODE_OF_CONDUCT: 'How agents behave.',
  COMMUNICATION: 'Whom they write to, and what they may promise.',
  DATA_HANDLING: 'What they read, keep and pass on.',
  BRAND_VOICE: 'How they sound.',
  SECURITY: 'Credentials and untrusted input.',
  ESCALATION: 'When they hand over to a person.',
  CUSTOM: 'Anything else.',
});

export const EnforcementEnum = enumOf<Enforcement>('Enforcement', 'How much a written policy binds.', {
  MANDATORY: 'An agent can only read until it has acknowledged it.',
  RECOMMENDED: 'Never blocks, and is flagged in the compliance report while unacknowledged.',
  INFORMATIONAL: 'Context only.',
});
