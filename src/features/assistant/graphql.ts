import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf, itself } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { ProposalRef } from '../proposals/refs.ts';
import {
  askAssistant,
  conversationRows,
  followSteps,
  improveCoverage,
  investigateYell,
  listSteps,
  proposeServerRules,
} from './service/conversations.ts';
import type { ConversationStatus, Step, StepKind } from './tables.ts';

const Status = enumOf<ConversationStatus>('ConversationStatus', 'How its latest turn stands.', {
  RUNNING: 'The agent is at work.',
  DONE: 'The agent has answered.',
  FAILED: 'The turn was cut off. Its last step says why.',
});

const Kind = enumOf<StepKind>('ConversationStepKind', 'What a step is.', {
  REQUEST: "A person's words, which begin a turn.",
  REPLY: "The model's words.",
  TOOL: 'The agent read something, or checked a draft.',
  TOOL_ERROR: 'A tool refused the agent, which may try again.',
  PROPOSAL: 'The agent made a proposal.',
  DONE: 'The turn ended with an answer.',
  FAILED: 'The turn ended without one.',
});

const StepRef = builder.objectRef<Step>('ConversationStep').implement({
  description: 'One thing that happened in a conversation.',
  fields: (t) => ({
    cursor: t.string({ description: 'Pass as `after` to resume behind it.', resolve: ({ number }) => String(number) }),
    kind: t.expose('kind', { type: Kind, description: 'What it is.' }),
    text: t.exposeString('text', { description: 'With secrets masked. Show it as plain text.' }),
    author: t.expose('author', { type: ActorRef, nullable: true, description: 'For a request: who made it.' }),
    tool: t.exposeString('tool', { nullable: true, description: 'The tool that the agent used.' }),
    proposal: t.field({
      type: ProposalRef,
      nullable: true,
      description: 'The proposal that it made.',
      resolve: ({ proposalId }, _, ctx) => ProposalRef.find(ctx, proposalId),
    }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it happened.' }),
  }),
});

const StepConnection = connectionRef(StepRef);

const ConversationRef = nodeRef('Conversation', conversationRows.find);

implementNode(ConversationRef, 'An exchange with the configuration agent, which proposes and never applies.', (t) => ({
  title: t.exposeString('title', { description: 'How the first request begins.' }),
  status: t.expose('status', { type: Status, description: 'How its latest turn stands.' }),
  steps: t.field({
    type: StepConnection,
    description: 'What has happened, oldest first.',
    args: pageArgs(t.arg),
    resolve: (conversation, args, ctx) => listSteps(ctx, conversation, args),
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it began.' }),
}));

const ConversationConnection = connectionRef(ConversationRef);

builder.queryFields((t) => ({
  conversation: t.field({
    type: ConversationRef,
    nullable: true,
    description: 'A conversation, by its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => ConversationRef.find(ctx, id),
  }),
  conversations: t.field({
    type: ConversationConnection,
    description: 'The conversations with the configuration agent, newest first.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => conversationRows.page(ctx, args),
  }),
}));

builder.mutationFields((t) => ({
  askAssistant: t.field({
    type: ConversationRef,
    description: 'Asks the configuration agent for a change, in plain words. Follow it with `conversationProgress`.',
    args: {
      message: t.arg.string({ required: true }),
      conversationId: t.arg.id({ description: 'To go on with a conversation.' }),
    },
    resolve: (_, args, ctx) => askAssistant(ctx, args),
  }),
  proposeServerRules: t.field({
    type: ConversationRef,
    description: "Asks the configuration agent for rules for one MCP server's tools.",
    args: { serverId: t.arg.id({ required: true }) },
    resolve: (_, { serverId }, ctx) => proposeServerRules(ctx, serverId),
  }),
  improveCoverage: t.field({
    type: ConversationRef,
    description: 'Asks the configuration agent to cover the tools that lack a workflow or a flow rule.',
    resolve: (_, __, ctx) => improveCoverage(ctx),
  }),
  investigateYell: t.field({
    type: ConversationRef,
    description: 'Asks the configuration agent why a call was refused, and whether the policy should change.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => investigateYell(ctx, id),
  }),
}));

builder.subscriptionField('conversationProgress', (t) =>
  t.field({
    type: StepRef,
    description: "A conversation's steps so far, then each new one. A turn ends with DONE or FAILED.",
    args: { id: t.arg.id({ required: true }), after: t.arg.string({ description: "A step's cursor." }) },
    subscribe: (_, args, ctx) => followSteps(ctx, args),
    resolve: itself,
  }),
);
