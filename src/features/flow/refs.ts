import { enumOf } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import type { ToolCoverage } from './coverage.ts';
import { flowVersionRows } from './service/read.ts';

export const FlowPolicyVersionRef = nodeRef('FlowPolicyVersion', flowVersionRows.find);

export const PULL_REQUEST = {
  nullable: true,
  description: 'In the answer to a change while GitHub sync is on: the pull request that it opened instead of saving.',
} as const;

export const CoverageEnum = enumOf<ToolCoverage>('Coverage', 'Where the first flow rule for a tool comes from.', {
  CUSTOM_RULE: 'The root policy.',
  BATTERY_RULE: 'A battery that is in force.',
  CATCH_ALL_RULE: 'A catch-all that restricts something.',
  NOT_ENFORCED: 'A battery that lacks a credential or a setting. Its calls are refused meanwhile.',
  NO_RULE: 'Nowhere, or a catch-all that restricts nothing.',
});
