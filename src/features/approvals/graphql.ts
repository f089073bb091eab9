import { sequenceOf } from '../../common/ids.ts';
import { visible, visibleJson, visibleValue } from '../../common/visible.ts';
import type { ApprovalStatus } from '../../engine/types.ts';
import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf, itself } from '../../graphql/builder.ts';
import { pageArgs, resumeArg } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import type { Context } from '../../service/context.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef, loggedArguments, ReasonRef } from '../decisions/refs.ts';
import { SessionRef } from '../sessions/refs.ts';
import { ToolRef } from '../tools/refs.ts';
import { ApprovalConnection, ApprovalRef } from './refs.ts';
import { answerCall, answerCalls, followApprovals, listApprovals, watchApproval } from './service.ts';
import { statusAt } from './store.ts';
import type { Approval } from './tables.ts';

const StatusEnum = enumOf<ApprovalStatus>('ApprovalStatus', 'Where an approval stands.', {
  PENDING: 'It waits for a person.',
  APPROVED: 'The same call will be allowed once, if every other gate still passes.',
  USED: 'The call was allowed.',
  REJECTED: 'A person refused the call.',
  EXPIRED: 'It was not answered, or not used, in time.',
  CANCELLED: 'Its session ended, its agent was killed or retired, or its arguments were erased.',
});

const argumentsOf = ({ decisionId }: Approval, ctx: Context) => loggedArguments(ctx, sequenceOf(decisionId));

implementNode(ApprovalRef, 'One exact call in one session, held for a person.', (t) => ({
  status: t.field({
    type: StatusEnum,
    description: 'Where it stands.',
    // A replayed change is given as it was: a later one says what became of it.
    resolve: (approval) => (approval.cursor ? approval.status : statusAt(approval, new Date())),
  }),
  cursor: t.string({
    nullable: true,
    description: 'On a change from a subscription: pass as `after` to resume `approvals` behind it.',
    resolve: ({ cursor }) => cursor,
  }),
  agent: t.field(agentOf('Who asks.')),
  session: t.field({
    type: SessionRef,
    description: 'The only session in which it holds.',
    resolve: ({ sessionId }, _, ctx) => SessionRef.load(ctx, sessionId),
  }),
  decision: t.field({
    type: DecisionRef,
    description: 'The decision that opened it.',
    resolve: ({ decisionId }, _, ctx) => DecisionRef.load(ctx, decisionId),
  }),
  toolName: t.string({ description: 'The tool that the call names.', resolve: ({ toolName }) => visible(toolName) }),
  tool: t.field({
    type: ToolRef,
    nullable: true,
    description: 'Null for a tool that is not listed.',
    resolve: ({ toolName }, _, ctx) => ToolRef.named(ctx, toolName),
  }),
  arguments: t.field({
    type: 'JSON',
    nullable: true,
    description: 'Complete, with secrets masked, and invisible and direction-changing characters written as \\uXXXX.',
    resolve: async (approval, _, ctx) => visibleValue(await argumentsOf(approval, ctx)),
  }),
  argumentsText: t.string({
    description: 'The same as JSON to show, indented unless it is long. Parsing it gives the exact logged arguments.',
    resolve: async (approval, _, ctx) => visibleJson(await argumentsOf(approval, ctx)),
  }),
  reasons: t.expose('reasons', {
    type: [ReasonRef],
    description: 'Why the call was held. An approval covers only these.',
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was opened.' }),
  expiresAt: t.expose('expiresAt', {
    type: 'DateTime',
    description: 'The deadline to answer it or, once approved, to use it.',
  }),
  answeredBy: t.expose('answeredBy', { type: ActorRef, nullable: true, description: 'Who approved or rejected it.' }),
  answeredAt: t.expose('answeredAt', { type: 'DateTime', nullable: true, description: 'When they did.' }),
  comment: t.exposeString('comment', {
    nullable: true,
    description: "The approver's words, which the agent can read.",
  }),
}));

builder.objectField(DecisionRef, 'approval', (t) =>
  t.field({
    type: ApprovalRef,
    nullable: true,
    description: 'The approval that the call waits for, used up, or was rejected by.',
    resolve: ({ approvalId }, _, ctx) => ApprovalRef.find(ctx, approvalId),
  }),
);

builder.queryField('approvals', (t) =>
  t.field({
    type: ApprovalConnection,
    description: 'Held calls, newest first.',
    args: { ...pageArgs(t.arg), status: t.arg({ type: StatusEnum }), agentId: t.arg.id(), tool: t.arg.string() },
    resolve: (_, args, ctx) => listApprovals(ctx, args),
  }),
);

builder.mutationFields((t) => {
  const one = (approve: boolean, description: string) =>
    t.field({
      type: ApprovalRef,
      description: `${description} CONFLICT unless it is pending.`,
      args: { id: t.arg.id({ required: true }), comment: t.arg.string() },
      resolve: (_, { id, comment }, ctx) => answerCall(ctx, id, approve, comment),
    });
  const many = (approve: boolean, verb: string) =>
    t.field({
      type: [ApprovalRef],
      nullable: { list: false, items: true },
      description: `${verb} up to 100 calls. One that is not pending is null, with an error at its index.`,
      args: { ids: t.arg.idList({ required: true }), comment: t.arg.string() },
      resolve: async (_, { ids, comment }, ctx) =>
        (await answerCalls(ctx, ids, approve, comment)).map(async (answer) => {
          if (answer instanceof Error) throw answer;
          return answer;
        }),
    });
  return {
    approveCall: one(true, 'Lets the call run once, when its agent sends it again.'),
    rejectCall: one(false, 'Refuses the call, with the comment, until the approval would have expired.'),
    approveCalls: many(true, 'Approves'),
    rejectCalls: many(false, 'Rejects'),
  };
});

builder.subscriptionFields((t) => ({
  approval: t.field({
    type: ApprovalRef,
    description: 'The approval now, then every change.',
    args: { id: t.arg.id({ required: true }) },
    subscribe: (_, { id }, ctx) => watchApproval(ctx, id),
    resolve: itself,
  }),
  approvals: t.field({
    type: ApprovalRef,
    description: 'Each approval that is opened or changes, for an inbox.',
    args: resumeArg(t.arg),
    subscribe: (_, { after }, ctx) => followApprovals(ctx, after),
    resolve: itself,
  }),
}));
