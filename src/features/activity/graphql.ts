import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { AgentRef, agentOf } from '../agents/refs.ts';
import { NANOS_PER_USD } from '../decisions/tables.ts';
import { type Activity, activityOf, lastSeen } from './service/counts.ts';
import { listActivity } from './service/ranking.ts';

const ActivityRef = builder.objectRef<Activity>('AgentActivity').implement({
  description: 'What an agent has been doing lately.',
  fields: (t) => ({
    agent: t.field(agentOf('The agent.')),
    since: t.expose('since', {
      type: 'DateTime',
      description: "The start of what is counted: that of the window, or of the log's latest 100,000 entries if later.",
    }),
    calls: t.exposeInt('calls', { description: 'Calls decided.' }),
    refusals: t.exposeInt('refusals', { description: 'Those that were denied, limited or paused.' }),
    errors: t.exposeInt('errors', { description: 'Calls reported as failed.' }),
    tokens: t.expose('tokens', { type: 'SafeInt', description: 'Tokens reported.' }),
    costUsd: t.float({ description: 'Cost reported.', resolve: ({ costNanos }) => costNanos / NANOS_PER_USD }),
  }),
});

const ActivityConnection = connectionRef(ActivityRef);

const WINDOW = { description: 'How far back to count. Left out, 15 minutes.' };

builder.objectFields(AgentRef, (t) => ({
  lastSeenAt: t.field({
    type: 'DateTime',
    nullable: true,
    description: 'When it last made a call or started a session.',
    resolve: ({ id }, _, ctx) => lastSeen(ctx, id),
  }),
  activity: t.field({
    type: ActivityRef,
    description: 'Its recent calls, refusals, errors and spend.',
    args: { windowSeconds: t.arg.int(WINDOW) },
    resolve: ({ id }, { windowSeconds }, ctx) => activityOf(ctx, id, windowSeconds),
  }),
}));

builder.queryField('agentActivity', (t) =>
  t.field({
    type: ActivityConnection,
    description: 'Every agent that is not retired, busiest first, for finding a runaway.',
    args: { ...pageArgs(t.arg), windowSeconds: t.arg.int(WINDOW) },
    resolve: (_, args, ctx) => listActivity(ctx, args),
  }),
);
