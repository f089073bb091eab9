import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { AgentRef, agentOf } from '../agents/refs.ts';
import { PolicyVersionRef } from '../policies/refs.ts';
import { agentContext, contextRevision } from './service/context.ts';
import { listMemories, memoryRows } from './service/read.ts';
import { addMemory, decayMemories, deleteMemory, pruneMemories, updateMemory } from './service/write.ts';
import { type Importance, type MemoryCategory, type MemorySource, type Reliability, reliabilityOf } from './tables.ts';

const CategoryEnum = enumOf<MemoryCategory>('MemoryCategory', 'What a memory is about.', {
  ORG_KNOWLEDGE: 'A fact about the organization.',
  INTERACTION_PATTERN: 'How people or systems tend to behave.',
  PREFERENCE: 'How someone likes things done.',
  CORRECTION: 'A mistake not to repeat.',
  SKILL: 'How to do something.',
  CONTEXT: 'The state of ongoing work.',
  REFLECTION: "A lesson from the agent's own work.",
});

const ImportanceEnum = enumOf<Importance>('Importance', 'How much a memory matters.', {
  LOW: 'First to be left out.',
  NORMAL: 'The default.',
  HIGH: 'Goes ahead of normal ones.',
  CRITICAL: 'Never decays. Only an administrator can set it.',
});

const ReliabilityEnum = enumOf<Reliability>('Reliability', "A memory's confidence, in a word.", {
  RELIABLE: 'Above 0.7.',
  MODERATE: 'From 0.3 to 0.7.',
  UNCERTAIN: 'Below 0.3.',
});

const SourceEnum = enumOf<MemorySource>('MemorySource', 'Where a memory comes from.', {
  ADMINISTRATOR: 'Someone with the scope memories:update.',
  AGENT: 'The agent itself.',
  POLICY: 'A policy that the agent acknowledged. It cannot be decayed, edited or deleted.',
});

const CATEGORY = { type: CategoryEnum, description: 'What it is about.' };
const IMPORTANCE = { type: ImportanceEnum, description: 'How much it matters.' };
const SOURCE = { type: SourceEnum, description: 'Where it comes from.' };
const CONTENT = { description: 'Up to 10,000 characters. Detected secrets are masked.' };
const EXPIRES_AT = { type: 'DateTime', description: 'From then on it is never returned. Null means never.' } as const;
const SESSION = { description: "Required of an agent's own key: its write is decided like any call." };

const MemoryRef = nodeRef('Memory', memoryRows.find);

implementNode(MemoryRef, 'Something that one agent should remember.', (t) => ({
  agent: t.field(agentOf('Whose it is.')),
  category: t.expose('category', CATEGORY),
  importance: t.expose('importance', IMPORTANCE),
  content: t.exposeString('content', CONTENT),
  confidence: t.exposeFloat('confidence', { description: 'From 0 to 1, as of now.' }),
  reliability: t.field({ type: ReliabilityEnum, description: 'The confidence, in a word.', resolve: reliabilityOf }),
  source: t.expose('source', SOURCE),
  author: t.expose('author', { type: ActorRef, description: 'Who added it.' }),
  policyVersion: t.field({
    type: PolicyVersionRef,
    nullable: true,
    description: 'For an acknowledged policy: the version whose text this is.',
    resolve: ({ policyVersionId }, _, ctx) => PolicyVersionRef.find(ctx, policyVersionId),
  }),
  confirmedAt: t.expose('confirmedAt', { type: 'DateTime', description: 'Its confidence decays from this moment.' }),
  expiresAt: t.expose('expiresAt', { ...EXPIRES_AT, nullable: true }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was added.' }),
}));

const ContextRef = builder.objectRef<Awaited<ReturnType<typeof agentContext>>>('AgentContext').implement({
  description: "An agent's policies and memories, as a prompt.",
  fields: (t) => ({
    text: t.exposeString('text', {
      description: 'Markdown: policies by priority, then memories. Uncertain ones are marked.',
    }),
    policies: t.expose('policies', {
      type: [PolicyVersionRef],
      description: 'The versions in the text, with every mandatory one.',
    }),
    omittedPolicies: t.expose('omittedPolicies', { type: [PolicyVersionRef], description: 'Those that did not fit.' }),
    memories: t.expose('memories', { type: [MemoryRef], description: 'The memories in the text, at most 100.' }),
    omittedMemories: t.int({
      description: 'How many were left out.',
      resolve: async ({ memories, countMemories }) => (await countMemories()) - memories.length,
    }),
  }),
});

const FilterInput = builder.inputType('MemoryFilter', {
  description: 'Narrows a list of memories.',
  fields: (t) => ({
    category: t.field(CATEGORY),
    importance: t.field(IMPORTANCE),
    source: t.field(SOURCE),
    search: t.string({ description: 'Words to look for, in any script and letter case, with or without accents.' }),
  }),
});

const MemoryConnection = connectionRef(MemoryRef);

builder.objectFields(AgentRef, (t) => ({
  memories: t.field({
    type: MemoryConnection,
    description: 'Its memories, newest first or, with a search, best match first.',
    args: { ...pageArgs(t.arg), filter: t.arg({ type: FilterInput }) },
    resolve: ({ id }, args, ctx) => listMemories(ctx, id, args),
  }),
  contextRevision: t.field({
    type: 'SafeInt',
    description: 'Cheap to ask for. While it stays the same, no policy or memory behind `context` has been written.',
    resolve: ({ id }, _, ctx) => contextRevision(ctx, id),
  }),
  context: t.field({
    type: ContextRef,
    description: 'Its policies and memories as a prompt. A size too small for the mandatory policies is refused.',
    args: {
      query: t.arg.string({ description: 'The task at hand. Memories that bear on it go first.' }),
      maxCharacters: t.arg.int({ description: 'Left out, the mandatory policies and 16,000 more.' }),
    },
    resolve: ({ id }, args, ctx) => agentContext(ctx, id, args),
  }),
}));

const AddInput = builder.inputType('AddMemoryInput', {
  description: 'A memory to add.',
  fields: (t) => ({
    agentId: t.id({ required: true, description: 'Whose it is.' }),
    sessionId: t.id(SESSION),
    category: t.field({ ...CATEGORY, required: true }),
    content: t.string({ ...CONTENT, required: true }),
    importance: t.field(IMPORTANCE),
    confidence: t.float({ description: 'From 0 to 1. Left out, 0.8.' }),
    expiresAt: t.field(EXPIRES_AT),
  }),
});

const UpdateInput = builder.inputType('UpdateMemoryInput', {
  description: 'What is left out stays as it is. New content or a new confidence confirms the memory.',
  fields: (t) => ({
    sessionId: t.id(SESSION),
    category: t.field(CATEGORY),
    content: t.string(CONTENT),
    importance: t.field(IMPORTANCE),
    confidence: t.float({ description: 'From 0 to 1.' }),
    expiresAt: t.field(EXPIRES_AT),
  }),
});

const DeletedRef = builder.objectRef<{ id: string }>('DeletedMemory').implement({
  description: 'A memory that is gone.',
  fields: (t) => ({ id: t.exposeID('id', { description: 'The id that it had.' }) }),
});

const SweepRef = builder.objectRef<Awaited<ReturnType<typeof pruneMemories>>>('MemorySweep').implement({
  description: "The result of going through one agent's memories.",
  fields: (t) => ({
    agent: t.expose('agent', { type: AgentRef, description: 'The agent.' }),
    count: t.exposeInt('count', { description: 'How many memories it affected.' }),
  }),
});

builder.mutationFields((t) => {
  const id = t.arg.id({ required: true });
  const sessionId = t.arg.id(SESSION);
  return {
    addMemory: t.field({
      type: MemoryRef,
      description: "Adds a memory. An agent's own write passes the gate as the tool checkrein__remember.",
      args: { input: t.arg({ type: AddInput, required: true }) },
      resolve: (_, { input }, ctx) => addMemory(ctx, input),
    }),
    updateMemory: t.field({
      type: MemoryRef,
      description: 'Edits a memory. An agent can edit only what it wrote itself.',
      args: { id, input: t.arg({ type: UpdateInput, required: true }) },
      resolve: (_, args, ctx) => updateMemory(ctx, args.id, args.input),
    }),
    confirmMemory: t.field({
      type: MemoryRef,
      description: 'Says that a memory still holds, which undoes its decay with time.',
      args: { id, sessionId },
      resolve: (_, args, ctx) => updateMemory(ctx, args.id, { sessionId: args.sessionId }),
    }),
    deleteMemory: t.field({
      type: DeletedRef,
      description: 'Deletes a memory. An agent can delete only what it wrote itself.',
      args: { id, sessionId },
      resolve: (_, args, ctx) => deleteMemory(ctx, args.id, args.sessionId),
    }),
    decayMemories: t.field({
      type: SweepRef,
      description: "Takes a further tenth off the confidence of one agent's stale memories, apart from CRITICAL ones.",
      args: {
        agentId: id,
        staleAfterSeconds: t.arg.int({ description: 'Time since last confirmed. Left out, a week.' }),
      },
      resolve: (_, args, ctx) => decayMemories(ctx, args.agentId, args.staleAfterSeconds),
    }),
    pruneMemories: t.field({
      type: SweepRef,
      description: "Removes one agent's expired memories.",
      args: { agentId: id },
      resolve: (_, args, ctx) => pruneMemories(ctx, args.agentId),
    }),
  };
});
