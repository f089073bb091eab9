import { hold } from '../../kit/approvals.ts';
import { type Case, type Cases, EVERYONE, freshName, OPERATORS } from '../scene.ts';

const held = ({ agent }) => hold(agent, { name: freshName() });

const answering = (field: string, argument: string): Case => [
  OPERATORS,
  'approvals:answer',
  async (s) => `${field}(${argument}: "${await held(s)}") { id }`,
];

const withApprovals =
  (text: string) =>
  async ({ agent, other }) => {
    for (const asking of [agent, other]) await hold(asking);
    return text;
  };

export default {
  'Node.Approval': [EVERYONE, 'approvals:read', held],
  'Query.approvals': [EVERYONE, 'approvals:read', withApprovals('approvals { nodes { id } }')],
  'Mutation.approveCall': answering('approveCall', 'id'),
  'Mutation.rejectCall': answering('rejectCall', 'id'),
  'Mutation.approveCalls': answering('approveCalls', 'ids'),
  'Mutation.rejectCalls': answering('rejectCalls', 'ids'),
  'Subscription.approval': [EVERYONE, 'approvals:read', async (s) => `approval(id: "${await held(s)}") { id }`],
  'Subscription.approvals': [EVERYONE, 'approvals:read', withApprovals('approvals(after: "0") { id }')],
} satisfies Cases;
