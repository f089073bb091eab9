import { propose } from '../../kit/proposals.ts';
import { ADMINS, type Cases, READERS } from '../scene.ts';

const proposed = async ({ admin }) =>
  (await propose(admin, { rules: [{ name: 'Never', when: 'false', action: 'ALERT' }] })).id;

const ASSESSING = ['proposals:create', 'decisions:read'];

export default {
  'Node.Proposal': [READERS, 'proposals:read', proposed],
  'Query.proposal': [READERS, 'proposals:read', async (s) => `proposal(id: "${await proposed(s)}") { id }`],
  'Query.proposals': [READERS, 'proposals:read', (s) => proposed(s).then(() => 'proposals { nodes { id } }')],
  'Mutation.assessDraft': [ADMINS, ASSESSING, 'assessDraft(draft: {}) { valid }'],
  'Mutation.createProposal': [ADMINS, ASSESSING, 'createProposal(title: "None", draft: { rules: [] }) { id }'],
  'Mutation.approveProposal': [
    ADMINS,
    'rules:update',
    async (s) => `approveProposal(id: "${await proposed(s)}") { id }`,
  ],
  'Mutation.rejectProposal': [ADMINS, 'rules:update', async (s) => `rejectProposal(id: "${await proposed(s)}") { id }`],
  'Subscription.draftAssessment': [ADMINS, ASSESSING, 'draftAssessment(draft: {}) { done }'],
} satisfies Cases;
