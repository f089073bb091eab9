import { builder } from '../../graphql/builder.ts';
import { pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import { IssuedApiKeyRef } from '../keys/refs.ts';
import { TierEnum } from '../permissions/refs.ts';
import { AgentConnection, AgentRef, AgentStatusEnum } from './refs.ts';
import { createAgent, findAgent, listAgents, retireAgent, setAgentTrial, updateAgent } from './service.ts';

implementNode(AgentRef, 'One AI worker, with its own key.', (t) => ({
  handle: t.exposeString('handle', { description: 'A short unique name, which every `agentId` argument takes too.' }),
  name: t.exposeString('name', { description: 'For people.' }),
  status: t.expose('status', { type: AgentStatusEnum, description: 'Its own state, apart from a pause-all.' }),
  trialUntil: t.expose('trialUntil', {
    type: 'DateTime',
    nullable: true,
    description: 'When its trial ends, or ended.',
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was created.' }),
}));

const CreatedAgent = builder.objectRef<Awaited<ReturnType<typeof createAgent>>>('CreatedAgent').implement({
  description: 'A new agent with its first key.',
  fields: (t) => ({
    agent: t.expose('agent', { type: AgentRef, description: 'The agent.' }),
    key: t.expose('key', { type: IssuedApiKeyRef, description: 'The key to give to its harness.' }),
  }),
});

const CreateInput = builder.inputType('CreateAgentInput', {
  description: 'An agent to create.',
  fields: (t) => ({
    handle: t.string({ required: true, description: 'Up to 64 letters, digits, dots, dashes and underscores.' }),
    name: t.string({ description: 'Left out, the handle.' }),
    tier: t.field({ type: TierEnum, description: "Left out, every cell inherits the organization's default." }),
  }),
});

const UpdateInput = builder.inputType('UpdateAgentInput', {
  description: 'What is left out stays as it is.',
  fields: (t) => ({
    handle: t.string({ description: 'The old handle stops working; keys and ids go on.' }),
    name: t.string({ description: 'For people.' }),
  }),
});

builder.queryFields((t) => ({
  agent: t.field({
    type: AgentRef,
    nullable: true,
    description: 'An agent, by its id or handle.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => findAgent(ctx, id),
  }),
  agents: t.field({
    type: AgentConnection,
    description: 'The agents, oldest first.',
    args: {
      ...pageArgs(t.arg),
      status: t.arg({ type: AgentStatusEnum }),
      search: t.arg.string({ description: 'Part of a handle or a name.' }),
      onTrial: t.arg.boolean(),
    },
    resolve: (_, args, ctx) => listAgents(ctx, args),
  }),
}));

builder.mutationFields((t) => ({
  createAgent: t.field({
    type: CreatedAgent,
    description: 'Creates an agent and its key.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createAgent(ctx, input),
  }),
  updateAgent: t.field({
    type: AgentRef,
    description: 'Renames an agent.',
    args: { agentId: t.arg.id({ required: true }), input: t.arg({ type: UpdateInput, required: true }) },
    resolve: (_, { agentId, input }, ctx) => updateAgent(ctx, agentId, input),
  }),
  setAgentTrial: t.field({
    type: AgentRef,
    description:
      'Until the date, what an unknown tool or a cell would have refused or held is allowed, and logged with ' +
      '`wouldHaveBeen`. Stops, the master gate, switches and ceilings still hold.',
    args: {
      agentId: t.arg.id({ required: true }),
      until: t.arg({ type: 'DateTime', description: 'Null ends the trial.' }),
    },
    resolve: (_, { agentId, until }, ctx) => setAgentTrial(ctx, agentId, until),
  }),
  retireAgent: t.field({
    type: AgentRef,
    description: 'Takes an agent out of service for good. Its sessions end and its history stays.',
    args: { agentId: t.arg.id({ required: true }), reason: t.arg.string() },
    resolve: (_, { agentId, reason }, ctx) => retireAgent(ctx, agentId, reason),
  }),
}));
