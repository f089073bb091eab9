import { nodeRef } from '../../graphql/node.ts';
import { flowVersionRows } from './service/read.ts';

export const FlowPolicyVersionRef = nodeRef('FlowPolicyVersion', flowVersionRows.find);
