import { collection } from '../../../service/collection.ts';
import { type FlowPolicyVersion, flowPolicyVersions } from '../tables.ts';

export const flowVersionRows = collection<FlowPolicyVersion>({
  noun: 'flow policy version',
  table: flowPolicyVersions,
  scope: 'flowPolicy:read',
  orderBy: 'number',
  newestFirst: true,
});
