import { builder } from '../../graphql/builder.ts';
import { pageArgs } from '../../graphql/connection.ts';
import { ApprovalConnection, listApprovals } from '../approvals/refs.ts';
import { currentPauseAll, InterventionConnection, listInterventions, PauseAllRef } from '../interventions/refs.ts';
import { type Counts, countAgents, countOnboardings, countPolicies } from './service.ts';

const camelCase = (kind: string) => kind.toLowerCase().replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

const countsRef = (name: string, description: string, kinds: readonly string[]) =>
  builder.objectRef<{ counts: Counts }>(name).implement({
    description,
    fields: (t) => ({
      total: t.int({ description: 'All of them.', resolve: ({ counts }) => counts() }),
      ...Object.fromEntries(
        kinds.map((kind) => [
          camelCase(kind),
          t.int({ description: `Those that are ${kind}.`, resolve: ({ counts }) => counts(kind) }),
        ]),
      ),
    }),
  });

const PolicyCounts = countsRef('PolicyCounts', 'The policies in force, by enforcement and by category.', [
  ...['MANDATORY', 'RECOMMENDED', 'INFORMATIONAL'],
  ...['CODE_OF_CONDUCT', 'COMMUNICATION', 'DATA_HANDLING', 'BRAND_VOICE', 'SECURITY', 'ESCALATION', 'CUSTOM'],
]);
const OnboardingCounts = countsRef('OnboardingCounts', 'The agents that are not retired, by onboarding status.', [
  'NOT_STARTED',
  'IN_PROGRESS',
  'COMPLETED',
  'NEEDS_RENEWAL',
]);
const AgentCounts = countsRef('AgentCounts', 'The agents, by status.', ['ACTIVE', 'PAUSED', 'KILLED', 'RETIRED']);

const OverviewRef = builder.objectRef<object>('Overview').implement({
  description: 'The state of the organization at a glance. Each field needs the scope of what it shows.',
  fields: (t) => ({
    policies: t.field({
      type: PolicyCounts,
      description: 'Policy counts.',
      resolve: async (_, __, ctx) => ({ counts: await countPolicies(ctx) }),
    }),
    onboarding: t.field({
      type: OnboardingCounts,
      description: 'Onboarding progress.',
      resolve: async (_, __, ctx) => ({ counts: await countOnboardings(ctx) }),
    }),
    agents: t.field({
      type: AgentCounts,
      description: 'Agents by status.',
      resolve: async (_, __, ctx) => ({ counts: await countAgents(ctx) }),
    }),
    pendingApprovals: t.field({
      type: ApprovalConnection,
      description: 'The calls that wait for a person, newest first.',
      args: pageArgs(t.arg),
      resolve: (_, args, ctx) => listApprovals(ctx, { ...args, status: 'PENDING' }),
    }),
    recentInterventions: t.field({
      type: InterventionConnection,
      description: 'The interventions, newest first.',
      args: pageArgs(t.arg),
      resolve: (_, args, ctx) => listInterventions(ctx, args),
    }),
    pauseAll: t.field({
      type: PauseAllRef,
      description: 'Whether every agent is paused.',
      resolve: (_, __, ctx) => currentPauseAll(ctx),
    }),
  }),
});

builder.queryField('overview', (t) =>
  t.field({ type: OverviewRef, description: 'All that a dashboard needs, in one query.', resolve: () => ({}) }),
);
