import { ActorRef } from '../../graphql/actor.ts';
import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef } from '../decisions/refs.ts';
import { createGrant, grantRows, listGrants, revokeGrant } from './service.ts';

const GrantRef = nodeRef('Grant', grantRows.find);

implementNode(
  GrantRef,
  "Leave for one agent to use one tool for a while. It stands in for a cell's ASK only.",
  (t) => ({
    agent: t.field(agentOf('Who has it.')),
    toolName: t.exposeString('toolName', { description: 'The tool.' }),
    reason: t.exposeString('reason', { nullable: true, description: 'Why it was given.' }),
    active: t.boolean({
      description: 'Whether it is neither revoked nor expired.',
      resolve: ({ revokedAt, expiresAt }) => revokedAt === null && expiresAt > new Date(),
    }),
    createdBy: t.expose('createdBy', { type: ActorRef, description: 'Who gave it.' }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was given.' }),
    expiresAt: t.expose('expiresAt', { type: 'DateTime', description: 'When it ends.' }),
    revokedAt: t.expose('revokedAt', {
      type: 'DateTime',
      nullable: true,
      description: 'When it was revoked, or its agent killed.',
    }),
  }),
);

builder.objectField(DecisionRef, 'grant', (t) =>
  t.field({
    type: GrantRef,
    nullable: true,
    description: 'The grant under which the call was allowed.',
    resolve: ({ grantId }, _, ctx) => GrantRef.find(ctx, grantId),
  }),
);

const CreateInput = builder.inputType('CreateGrantInput', {
  description: 'A grant to give.',
  fields: (t) => ({
    agentId: t.id({ required: true, description: 'Who gets it.' }),
    tool: t.string({ required: true, description: "The tool's name or id." }),
    seconds: t.int({ description: 'How long it lasts, up to 30 days. Left out, an hour.' }),
    reason: t.string({ description: 'Why.' }),
  }),
});

const GrantConnection = connectionRef(GrantRef);

builder.queryField('grants', (t) =>
  t.field({
    type: GrantConnection,
    description: 'The grants, newest first.',
    args: { ...pageArgs(t.arg), agentId: t.arg.id(), active: t.arg.boolean() },
    resolve: (_, args, ctx) => listGrants(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  createGrant: t.field({
    type: GrantRef,
    description: 'Lets an agent use a tool without asking, for a while. Ceilings still ask.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createGrant(ctx, input),
  }),
  revokeGrant: t.field({
    type: GrantRef,
    description: 'Ends a grant now.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => revokeGrant(ctx, id),
  }),
}));
