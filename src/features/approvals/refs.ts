import { connectionRef } from '../../graphql/connection.ts';
import { nodeRef } from '../../graphql/node.ts';
import { approvalRows } from './service.ts';

export const ApprovalRef = nodeRef('Approval', approvalRows.find);

export const ApprovalConnection = connectionRef(ApprovalRef);

export { listApprovals } from './service.ts';
