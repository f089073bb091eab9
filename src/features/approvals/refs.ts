import { nodeRef } from '../../graphql/node.ts';
import { approvalRows } from './service.ts';

export const ApprovalRef = nodeRef('Approval', approvalRows.find);
