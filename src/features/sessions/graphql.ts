import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import { AgentRef, agentOf } from '../agents/refs.ts';
import { SessionRef } from './refs.ts';
import { endSession, listSessions, resetSessionLabel, startSession } from './service.ts';

implementNode(SessionRef, 'One conversation of one agent. A kill ends it for good.', (t) => ({
  agent: t.field(agentOf('Whose it is.')),
  externalId: t.exposeString('externalId', { nullable: true, description: "The harness's own name for it." }),
  standing: t.boolean({
    description: "Whether it takes a key's gateway calls that name no conversation.",
    resolve: ({ standingKeyId }) => standingKeyId !== null,
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it started.' }),
  endedAt: t.expose('endedAt', { type: 'DateTime', nullable: true, description: 'Null while it is open.' }),
}));

const SessionConnection = connectionRef(SessionRef);

builder.objectField(AgentRef, 'sessions', (t) =>
  t.field({
    type: SessionConnection,
    description: 'Its sessions, newest first.',
    args: { ...pageArgs(t.arg), open: t.arg.boolean() },
    resolve: (agent, args, ctx) => listSessions(ctx, agent.id, args),
  }),
);

builder.mutationFields((t) => ({
  startSession: t.field({
    type: SessionRef,
    description:
      'As the calling agent. The same externalId gives the same session, even one that has ended. ' +
      'A new one is refused while the agent may not run.',
    args: { externalId: t.arg.string() },
    resolve: (_, { externalId }, ctx) => startSession(ctx, externalId),
  }),
  endSession: t.field({
    type: SessionRef,
    description: "Refuses the session's further calls. For an operator, or for its agent unless it is standing.",
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => endSession(ctx, id),
  }),
  resetSessionLabel: t.field({
    type: SessionRef,
    description: "Sets the session's flow label back to a new session's, and logs it. Its effects stay.",
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => resetSessionLabel(ctx, id),
  }),
}));
