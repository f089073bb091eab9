import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef } from '../decisions/refs.ts';
import { listYells, setResolved, type YellFilter, yell, yellRows } from './service.ts';

const YellRef = nodeRef('Yell', yellRows.find);

implementNode(YellRef, "An agent's report that a refusal confused it.", (t) => ({
  agent: t.field(agentOf('Who reported it.')),
  decision: t.field({
    type: DecisionRef,
    nullable: true,
    description: 'The refusal. Reading it needs `decisions:read`.',
    resolve: ({ decisionId }, _, ctx) => DecisionRef.find(ctx, decisionId),
  }),
  toolName: t.exposeString('toolName', { description: 'The tool that was refused.' }),
  message: t.exposeString('message', { description: "The agent's own words, with secrets masked." }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was reported.' }),
  resolvedAt: t.expose('resolvedAt', { type: 'DateTime', nullable: true, description: 'Null while unresolved.' }),
  resolvedBy: t.expose('resolvedBy', { type: ActorRef, nullable: true, description: 'Who resolved it.' }),
  comment: t.exposeString('comment', { nullable: true, description: 'What they said. The agent can read it.' }),
}));

const Filter = enumOf<YellFilter>('YellFilter', 'Which yells to list.', {
  UNRESOLVED: 'Those that wait for a person.',
  RESOLVED: 'Those that were dealt with.',
  ALL: 'Both.',
});

const YellConnection = connectionRef(YellRef);

builder.queryField('yells', (t) =>
  t.field({
    type: YellConnection,
    description: 'The yells, newest first.',
    args: { ...pageArgs(t.arg), agentId: t.arg.id(), status: t.arg({ type: Filter, defaultValue: 'UNRESOLVED' }) },
    resolve: (_, args, ctx) => listYells(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  yell: t.field({
    type: YellRef,
    description: "Reports a confusing refusal of the agent's own call. Repeating it returns the first report.",
    args: { decisionId: t.arg.id({ required: true }), message: t.arg.string({ required: true }) },
    resolve: (_, args, ctx) => yell(ctx, args),
  }),
  resolveYell: t.field({
    type: YellRef,
    description: 'Marks a yell as dealt with. It changes no decision.',
    args: { id: t.arg.id({ required: true }), comment: t.arg.string() },
    resolve: (_, { id, comment }, ctx) => setResolved(ctx, id, true, comment),
  }),
  reopenYell: t.field({
    type: YellRef,
    description: 'Makes a yell unresolved again.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => setResolved(ctx, id, false),
  }),
}));
