import { ActorRef } from '../../../graphql/actor.ts';
import { builder, enumOf, itself, PERSONAL, SAME_FOR_ALL_AGENTS } from '../../../graphql/builder.ts';
import { pageArgs, periodArgs, resumeArg } from '../../../graphql/connection.ts';
import { implementNode } from '../../../graphql/node.ts';
import { AgentRef, AgentStatusEnum } from '../../agents/refs.ts';
import { InterventionConnection, InterventionRef, PauseAllRef, SeverityEnum } from '../refs.ts';
import {
  type Control,
  currentControl,
  currentPauseAll,
  pauseAllState,
  watchControl,
  watchPauseAll,
} from '../service/control.ts';
import { followInterventions, interveneOn, listInterventions, switchAll } from '../service/stops.ts';
import { type AgentAction, pauseInForce } from '../store.ts';
import type { Action } from '../tables.ts';

const ActionEnum = enumOf<Action>('InterventionAction', 'What an intervention did.', {
  ALERT: 'A rule raised an alert.',
  NOTIFY_ADMIN: 'A rule notified.',
  LOG_ONLY: 'A rule only recorded.',
  DENY_CALL: 'A rule refused one call.',
  PAUSE: 'Paused one agent.',
  RESUME: 'Resumed one agent.',
  KILL: 'Killed one agent.',
  RESTART: 'Brought one agent back.',
  PAUSE_ALL: 'Paused every agent.',
  RESUME_ALL: 'Lifted the pause on every agent.',
});

implementNode(InterventionRef, 'A pause, a kill or the like, on the record.', (t) => ({
  action: t.expose('action', { type: ActionEnum, description: 'What it did.' }),
  severity: t.expose('severity', { type: SeverityEnum, description: 'How serious it is.' }),
  agent: t.field({
    type: AgentRef,
    nullable: true,
    description: 'Null for PAUSE_ALL and RESUME_ALL.',
    resolve: ({ agentId }, _, ctx) => AgentRef.find(ctx, agentId),
  }),
  actor: t.expose('actor', { type: ActorRef, description: 'Who intervened.' }),
  reason: t.exposeString('reason', { nullable: true, description: 'Why.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When.' }),
  cursor: t.string({
    description: 'Pass as `after` to resume a subscription behind this intervention.',
    resolve: ({ sequence }) => String(sequence),
  }),
}));

PauseAllRef.implement({
  description: 'The switch that stops every agent of the organization.',
  fields: (t) => ({
    id: t.id({ description: 'For caches.', resolve: ({ organizationId }) => `${organizationId}:pause-all` }),
    paused: t.boolean({
      description: 'Whether every agent is paused.',
      resolve: ({ latest }) => pauseInForce(latest) !== null,
    }),
    reason: t.string({ nullable: true, description: 'Why it last changed.', resolve: ({ latest }) => latest?.reason }),
    changedBy: t.field({
      type: ActorRef,
      nullable: true,
      description: 'Who last changed it.',
      resolve: ({ latest }) => latest?.actor,
    }),
    changedAt: t.field({
      type: 'DateTime',
      nullable: true,
      description: 'When it last changed.',
      resolve: ({ latest }) => latest?.createdAt,
    }),
    intervention: t.expose('latest', { type: InterventionRef, nullable: true, description: 'What last changed it.' }),
  }),
});

const ControlRef = builder.objectRef<Control>('AgentControl').implement({
  description: 'All that an agent needs to know about whether it may run.',
  fields: (t) => ({
    id: t.id({ description: 'For caches.', resolve: ({ agentId }) => `${agentId}:control` }),
    mayRun: t.exposeBoolean('mayRun', {
      description: 'False while it or everything is paused, it is killed or retired, or run_assistant is denied.',
    }),
    status: t.expose('status', { type: AgentStatusEnum, description: "The agent's own state." }),
    pauseAll: t.expose('pauseAll', { type: PauseAllRef, description: "The organization's switch." }),
    reason: t.exposeString('reason', { nullable: true, description: 'Why it may not run.' }),
    intervention: t.expose('intervention', {
      type: InterventionRef,
      nullable: true,
      description: 'The stop in force, if any.',
    }),
  }),
});

builder.objectField(AgentRef, 'control', (t) =>
  t.field({
    type: ControlRef,
    description: 'Whether it may run now.',
    resolve: ({ id }, _, ctx) => currentControl(ctx, id),
  }),
);

builder.queryFields((t) => ({
  pauseAll: t.field({
    type: PauseAllRef,
    description: 'Whether every agent is paused.',
    resolve: (_, __, ctx) => currentPauseAll(ctx),
  }),
  interventions: t.field({
    type: InterventionConnection,
    description: 'Who intervened, when and why, newest first.',
    args: {
      ...pageArgs(t.arg),
      agentId: t.arg.id(),
      ruleId: t.arg.id(),
      openAlerts: t.arg.boolean({ description: 'True gives the alerts that nobody has acknowledged.' }),
      action: t.arg({ type: ActionEnum }),
      severity: t.arg({ type: SeverityEnum }),
      ...periodArgs(t.arg),
    },
    resolve: (_, args, ctx) => listInterventions(ctx, args),
  }),
}));

builder.mutationFields((t) => {
  const onAgent = (action: AgentAction, description: string) =>
    t.field({
      type: InterventionRef,
      description,
      args: { agentId: t.arg.id({ required: true }), reason: t.arg.string() },
      resolve: (_, args, ctx) => interveneOn(ctx, action, args),
    });
  const onAll = (paused: boolean, description: string) =>
    t.field({
      type: PauseAllRef,
      description,
      args: { reason: t.arg.string() },
      resolve: async (_, { reason }, ctx) => pauseAllState(ctx, await switchAll(ctx, paused, reason)),
    });
  return {
    pauseAgent: onAgent('PAUSE', 'Refuses every call of the agent until it is resumed. Its sessions stay open.'),
    resumeAgent: onAgent('RESUME', "Lifts the agent's own pause. CONFLICT for a killed agent."),
    killAgent: onAgent('KILL', "Ends the agent's sessions for good, and refuses it until it is restarted."),
    restartAgent: onAgent('RESTART', 'Brings a killed agent back. It needs new sessions.'),
    pauseAll: onAll(true, 'Once this returns, no call of any agent is allowed, on any node.'),
    resumeAll: onAll(false, "Lifts the pause-all, but no agent's own stop."),
  };
});

builder.subscriptionFields((t) => ({
  pauseAll: t.field({
    type: PauseAllRef,
    description: 'The state now, then every change.',
    extensions: SAME_FOR_ALL_AGENTS,
    subscribe: (_, __, ctx) => watchPauseAll(ctx),
    resolve: itself,
  }),
  agentControl: t.field({
    type: ControlRef,
    description: "The state now, then every change. An agent's own key needs no agentId.",
    args: { agentId: t.arg.id() },
    extensions: PERSONAL,
    subscribe: (_, { agentId }, ctx) => watchControl(ctx, agentId),
    resolve: itself,
  }),
  interventions: t.field({
    type: InterventionRef,
    description: 'Each intervention as it happens.',
    args: { ...resumeArg(t.arg), agentId: t.arg.id() },
    subscribe: (_, args, ctx) => followInterventions(ctx, args),
    resolve: itself,
  }),
}));
