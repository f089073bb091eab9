import { builder, itself } from '../../../graphql/builder.ts';
import { pageArgs, periodArgs, resumeArg } from '../../../graphql/connection.ts';
import { implementNode } from '../../../graphql/node.ts';
import { agentOf } from '../../agents/refs.ts';
import { ApiKeyRef } from '../../keys/refs.ts';
import { SessionRef } from '../../sessions/refs.ts';
import { ToolRef } from '../../tools/refs.ts';
import { CallStatusEnum, DecisionConnection, DecisionRef, OutcomeEnum, ReasonRef } from '../refs.ts';
import { argumentsOf, followDecisions, listDecisions, recipientsOf, resultOf } from '../service.ts';
import { type CallResult, NANOS_PER_USD } from '../tables.ts';

const CallResultRef = builder.objectRef<CallResult>('CallResult').implement({
  description: 'What came of an allowed call, as its agent reported it.',
  fields: (t) => ({
    status: t.expose('status', { type: CallStatusEnum, description: 'How it ended.' }),
    tokens: t.exposeInt('tokens', { nullable: true, description: 'Tokens used.' }),
    costUsd: t.float({
      nullable: true,
      description: 'What it cost.',
      resolve: ({ costNanos }) => (costNanos === null ? null : costNanos / NANOS_PER_USD),
    }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was reported.' }),
  }),
});

implementNode(DecisionRef, 'The logged answer to one call.', (t) => ({
  outcome: t.expose('outcome', { type: OutcomeEnum, description: 'Only ALLOW lets the call run.' }),
  reasons: t.expose('reasons', { type: [ReasonRef], description: 'Empty for ALLOW.' }),
  wouldHaveBeen: t.expose('wouldHaveBeen', {
    type: OutcomeEnum,
    nullable: true,
    description: "The outcome without the agent's trial and with the flow policy enforced, where that differs.",
  }),
  retryAt: t.expose('retryAt', {
    type: 'DateTime',
    nullable: true,
    description: 'For LIMITED: when the call will fit.',
  }),
  agent: t.field(agentOf('Who called.')),
  session: t.field({
    type: SessionRef,
    description: 'The conversation that the call belongs to.',
    resolve: ({ sessionId }, _, ctx) => SessionRef.load(ctx, sessionId),
  }),
  apiKey: t.field({
    type: ApiKeyRef,
    nullable: true,
    description: 'The key that asked.',
    resolve: ({ keyId }, _, ctx) => ApiKeyRef.find(ctx, keyId),
  }),
  toolName: t.exposeString('toolName', { description: 'The tool, as the call named it.' }),
  tool: t.field({
    type: ToolRef,
    nullable: true,
    description: 'Null for a tool that is not listed.',
    resolve: ({ toolName }, _, ctx) => ToolRef.named(ctx, toolName),
  }),
  workflowKey: t.exposeString('workflow', { nullable: true, description: "The tool's workflow at the time." }),
  arguments: t.field({
    type: 'JSON',
    nullable: true,
    description:
      'As logged: detected secrets are masked. Null once erased. Of a call that the server runs, its agent gets null.',
    resolve: (decision, _, ctx) => argumentsOf(ctx, decision),
  }),
  units: t.exposeInt('units', { description: 'What the call counts for against a limit.' }),
  recipients: t.stringList({
    description: 'Its first 100 distinct recipients.',
    resolve: (decision, _, ctx) => recipientsOf(ctx, decision),
  }),
  secrets: t.stringList({
    description: 'Kinds of credential found in the arguments.',
    resolve: ({ secrets }) => secrets ?? [],
  }),
  requestId: t.exposeString('requestId', { nullable: true, description: "The caller's own id for the request." }),
  permissionsVersion: t.exposeInt('gridVersion', {
    description: 'The number of the version of the grid that decided.',
  }),
  result: t.field({
    type: CallResultRef,
    nullable: true,
    description: 'What came of an allowed call, once reported.',
    resolve: ({ id, outcome }, _, ctx) => (outcome === 'ALLOW' ? resultOf(ctx, id) : null),
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was decided.' }),
  sequence: t.expose('sequence', { type: 'SafeInt', description: 'Its place in the log, which results share.' }),
  cursor: t.string({
    description: 'Pass as `after` to resume a subscription behind this decision.',
    resolve: ({ sequence }) => String(sequence),
  }),
}));

const filterArgs = (arg: Parameters<typeof pageArgs>[0]) => ({
  agentId: arg.id(),
  sessionId: arg.id(),
  tool: arg.string({ description: "A tool's name." }),
  outcome: arg({ type: OutcomeEnum }),
});

builder.queryField('decisions', (t) =>
  t.field({
    type: DecisionConnection,
    description: 'The decision log, newest first.',
    args: {
      ...pageArgs(t.arg),
      ...filterArgs(t.arg),
      ...periodArgs(t.arg),
      waived: t.arg.boolean({ description: 'True gives the decisions that have a `wouldHaveBeen`.' }),
    },
    resolve: (_, args, ctx) => listDecisions(ctx, args),
  }),
);

builder.subscriptionField('decisions', (t) =>
  t.field({
    type: DecisionRef,
    description: 'Each decision as it is made.',
    args: { ...resumeArg(t.arg), ...filterArgs(t.arg) },
    subscribe: (_, args, ctx) => followDecisions(ctx, args),
    resolve: itself,
  }),
);
