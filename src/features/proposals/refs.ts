import { nodeRef } from '../../graphql/node.ts';
import { proposalRows } from './service/proposals.ts';

export const ProposalRef = nodeRef('Proposal', proposalRows.find);
