import { builder, itself } from '../../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../../graphql/connection.ts';
import { AgentRef, agentOf } from '../../agents/refs.ts';
import { PolicyVersionRef } from '../../policies/refs.ts';
import { OnboardingStatusEnum, StandingRef } from '../refs.ts';
import { currentStandings, isForced } from '../service/compliance.ts';
import {
  acknowledgePolicies,
  checkPolicyChanges,
  currentOnboarding,
  forceCompleteOnboarding,
  initiateOnboarding,
  listOnboardings,
  type Onboarding,
  watchOnboarding,
} from '../service/progress.ts';

const OnboardingRef = builder.objectRef<Onboarding>('Onboarding').implement({
  description: "An agent's progress with the written policies. It is derived, so it is never stale.",
  fields: (t) => ({
    id: t.id({ description: 'For caches.', resolve: ({ agentId }) => `${agentId}:onboarding` }),
    agent: t.field(agentOf('Whose it is.')),
    status: t.expose('status', {
      type: OnboardingStatusEnum,
      description: 'An agent is limited only while something is pending.',
    }),
    pending: t.expose('pending', {
      type: [PolicyVersionRef],
      description: 'Mandatory versions that the agent has still to acknowledge, highest priority first.',
    }),
    recommended: t.expose('recommended', {
      type: [PolicyVersionRef],
      description: 'The same for recommended ones, which never block.',
    }),
    changes: t.field({
      type: [StandingRef],
      description: 'Each outstanding policy, with what has changed since the agent last acknowledged it.',
      resolve: async ({ agentId }, _, ctx) =>
        (await currentStandings(ctx, agentId)).filter(({ outstanding }) => outstanding),
    }),
    forced: t.boolean({
      description: 'Whether a policy counts as acknowledged only because an administrator forced it.',
      resolve: async ({ agentId }, _, ctx) => (await currentStandings(ctx, agentId)).some(isForced),
    }),
  }),
});

const OnboardingConnection = connectionRef(OnboardingRef);

builder.objectField(AgentRef, 'onboarding', (t) =>
  t.field({
    type: OnboardingRef,
    description: 'Its progress with the written policies.',
    resolve: ({ id }, _, ctx) => currentOnboarding(ctx, id),
  }),
);

builder.queryField('onboardings', (t) =>
  t.field({
    type: OnboardingConnection,
    description: 'The progress of every agent that is not retired.',
    args: { ...pageArgs(t.arg), status: t.arg({ type: OnboardingStatusEnum }) },
    resolve: (_, args, ctx) => listOnboardings(ctx, args),
  }),
);

builder.mutationFields((t) => {
  const agentId = t.arg.id({ required: true });
  return {
    initiateOnboarding: t.field({
      type: OnboardingRef,
      description: "Starts an agent's onboarding. A repeat changes nothing.",
      args: { agentId },
      resolve: (_, args, ctx) => initiateOnboarding(ctx, args.agentId, false),
    }),
    reinitiateOnboarding: t.field({
      type: OnboardingRef,
      description: 'Starts it afresh: the agent has to acknowledge every mandatory policy again.',
      args: { agentId },
      resolve: (_, args, ctx) => initiateOnboarding(ctx, args.agentId, true),
    }),
    acknowledgePolicy: t.field({
      type: OnboardingRef,
      description: 'As the calling agent. CONFLICT if the version has been superseded.',
      args: { versionId: t.arg.id({ required: true }) },
      resolve: (_, { versionId }, ctx) => acknowledgePolicies(ctx, [versionId]),
    }),
    acknowledgePolicies: t.field({
      type: OnboardingRef,
      description: 'The same for several versions: all of them, or none.',
      args: { versionIds: t.arg.idList({ required: true }) },
      resolve: (_, { versionIds }, ctx) => acknowledgePolicies(ctx, versionIds),
    }),
    forceCompleteOnboarding: t.field({
      type: OnboardingRef,
      description: "Acknowledges today's pending versions for the agent. It shows as forced.",
      args: { agentId, reason: t.arg.string({ required: true }) },
      resolve: (_, args, ctx) => forceCompleteOnboarding(ctx, args.agentId, args.reason),
    }),
    checkPolicyChanges: t.field({
      type: OnboardingConnection,
      description:
        'Reminds every agent that has something pending, through `onboarding`, and lists those that need renewal. ' +
        'Page on with `onboardings(status: NEEDS_RENEWAL)`.',
      args: { first: pageArgs(t.arg).first },
      resolve: (_, args, ctx) => checkPolicyChanges(ctx, args),
    }),
  };
});

builder.subscriptionField('onboarding', (t) =>
  t.field({
    type: OnboardingRef,
    description: "The progress now, then whenever what is pending changes. An agent's own key needs no agentId.",
    args: { agentId: t.arg.id() },
    subscribe: (_, { agentId }, ctx) => watchOnboarding(ctx, agentId),
    resolve: itself,
  }),
);
