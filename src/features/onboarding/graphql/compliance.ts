import { ActorRef } from '../../../graphql/actor.ts';
import { builder } from '../../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../../graphql/connection.ts';
import { AgentRef } from '../../agents/refs.ts';
import { PolicyRef, PolicyVersionRef, policyDiff } from '../../policies/refs.ts';
import { StandingRef } from '../refs.ts';
import { type AgentCompliance, complianceReport, type Violations } from '../service/compliance.ts';
import type { Acknowledgement } from '../tables.ts';

const AcknowledgementRef = builder.objectRef<Acknowledgement>('Acknowledgement').implement({
  description: "An agent's word that it has read one exact version.",
  fields: (t) => ({
    version: t.field({
      type: PolicyVersionRef,
      description: 'What it acknowledged.',
      resolve: ({ versionId }, _, ctx) => PolicyVersionRef.load(ctx, versionId),
    }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When.' }),
    actor: t.expose('actor', { type: ActorRef, description: 'The agent, or whoever forced it.' }),
    forced: t.boolean({
      description: 'Whether an administrator gave it for the agent.',
      resolve: ({ forcedReason }) => forcedReason !== null,
    }),
    reason: t.exposeString('forcedReason', { nullable: true, description: 'Why it was forced.' }),
  }),
});

StandingRef.implement({
  description: 'Where one agent stands towards one policy.',
  fields: (t) => ({
    version: t.expose('version', { type: PolicyVersionRef, description: 'The version in force.' }),
    acknowledgement: t.expose('acknowledgement', {
      type: AcknowledgementRef,
      nullable: true,
      description: "The agent's latest for this policy, which may be of an earlier version.",
    }),
    outstanding: t.exposeBoolean('outstanding', {
      description: 'Whether it is mandatory or recommended, and not acknowledged in this wording.',
    }),
    diff: t.string({
      description: 'What has changed since the version that the agent acknowledged.',
      resolve: ({ acknowledgement, version }, _, ctx) => policyDiff(ctx, acknowledgement?.versionId ?? null, version),
    }),
  }),
});

const ViolationsRef = builder.objectRef<Violations>('PolicyViolations').implement({
  description: 'How often one agent broke one policy.',
  fields: (t) => ({
    policy: t.field({
      type: PolicyRef,
      description: 'The policy, as it is now.',
      resolve: ({ policyId }, _, ctx) => PolicyRef.load(ctx, policyId),
    }),
    count: t.exposeInt('count', { description: 'The calls on which a rule that names it fired.' }),
  }),
});

const ComplianceRef = builder.objectRef<AgentCompliance>('AgentCompliance').implement({
  description: "One agent's part of the compliance report.",
  fields: (t) => ({
    agent: t.expose('agent', { type: AgentRef, description: 'The agent, as it is now.' }),
    compliant: t.boolean({
      description: 'Whether no mandatory policy is outstanding.',
      resolve: ({ standings }) =>
        !standings.some(({ outstanding, version }) => outstanding && version.enforcement === 'MANDATORY'),
    }),
    policies: t.expose('standings', {
      type: [StandingRef],
      description: 'Every policy that applies to it, by priority.',
    }),
    outstanding: t.field({
      type: [StandingRef],
      description: 'Those that are mandatory or recommended, and unacknowledged.',
      resolve: ({ standings }) => standings.filter(({ outstanding }) => outstanding),
    }),
    violations: t.field({
      type: [ViolationsRef],
      description: 'The policies whose rules it has set off, most often first.',
      resolve: ({ violations }) => violations(),
    }),
  }),
});

const ComplianceConnection = connectionRef(ComplianceRef);

builder.queryField('complianceReport', (t) =>
  t.field({
    type: ComplianceConnection,
    description: 'Which agent acknowledged which version and when, what is outstanding, and what it violated.',
    args: { ...pageArgs(t.arg), asOf: t.arg({ type: 'DateTime', description: 'Left out, now.' }), agentId: t.arg.id() },
    resolve: (_, args, ctx) => complianceReport(ctx, args),
  }),
);
