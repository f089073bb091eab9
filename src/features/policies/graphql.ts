import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import { AgentConnection } from '../agents/refs.ts';
import { implementVersion, REVISION, revisionArgs } from '../versions/refs.ts';
import { EnforcementEnum, PolicyCategoryEnum, PolicyRef, PolicyVersionRef } from './refs.ts';
import {
  agentsLimitedBy,
  applyPolicyTemplates,
  archivePolicy,
  createPolicy,
  restorePolicy,
  updatePolicy,
} from './service/edits.ts';
import { audienceOf, contentOf, listPolicies, listVersions, policyDiff } from './service/queries.ts';

const NAME = { description: 'Its title. Changing it counts as rewording.' };
const CATEGORY = { type: PolicyCategoryEnum, description: 'What it is about.' };
const ENFORCEMENT = { type: EnforcementEnum, description: 'How much it binds.' };
const CONTENT = { description: 'Markdown of up to 100,000 characters, kept exactly as written.' };
const APPLIES_TO = { description: 'Agent ids or handles, or "*" (the default) for all.' };
const PRIORITY = { description: '0 is the highest; a new policy has 100.' };

implementVersion(PolicyVersionRef, {
  description: 'A written policy as one edit left it.',
  diff: (ctx, version) => policyDiff(ctx, version.previousId, version),
  fields: (t) => ({
    policy: t.field({
      type: PolicyRef,
      nullable: true,
      description: "Null for an agent's key if it no longer applies.",
      resolve: ({ subject }, _, ctx) => PolicyRef.find(ctx, subject),
    }),
    name: t.exposeString('name', NAME),
    category: t.expose('category', CATEGORY),
    enforcement: t.expose('enforcement', ENFORCEMENT),
    content: t.string({ ...CONTENT, resolve: (version, _, ctx) => contentOf(ctx, version) }),
    appliesTo: t.stringList({
      description: 'Agent ids, or "*" for all. An agent sees only its own id.',
      resolve: (version, _, ctx) => audienceOf(ctx, version),
    }),
    priority: t.exposeInt('priority', PRIORITY),
    archived: t.exposeBoolean('archived', { description: 'An archived policy applies to nobody.' }),
  }),
});

const VersionConnection = connectionRef(PolicyVersionRef);

implementNode(PolicyRef, 'A written rule in Markdown, which agents acknowledge.', (t) => ({
  current: t.field({
    type: PolicyVersionRef,
    description: 'Its latest version.',
    resolve: ({ currentId }, _, ctx) => PolicyVersionRef.load(ctx, currentId),
  }),
  versions: t.field({
    type: VersionConnection,
    description: 'Its history, newest first.',
    args: pageArgs(t.arg),
    resolve: (policy, args, ctx) => listVersions(ctx, policy, args),
  }),
  archived: t.exposeBoolean('archived', { description: 'An archived policy applies to nobody.' }),
  template: t.exposeString('template', { nullable: true, description: 'The default template that it began as.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was created.' }),
}));

const CreateInput = builder.inputType('CreatePolicyInput', {
  description: 'A policy to create.',
  fields: (t) => ({
    name: t.string({ ...NAME, required: true }),
    category: t.field({ ...CATEGORY, required: true }),
    enforcement: t.field({ ...ENFORCEMENT, required: true }),
    content: t.string({ ...CONTENT, required: true }),
    appliesTo: t.stringList(APPLIES_TO),
    priority: t.int(PRIORITY),
  }),
});

const UpdateInput = builder.inputType('UpdatePolicyInput', {
  description: 'What is left out stays as it is.',
  fields: (t) => ({
    name: t.string(NAME),
    category: t.field(CATEGORY),
    enforcement: t.field(ENFORCEMENT),
    content: t.string(CONTENT),
    appliesTo: t.stringList(APPLIES_TO),
    priority: t.int(PRIORITY),
    note: t.string(REVISION.note),
    expectedVersion: t.int(REVISION.expectedVersion),
  }),
});

const PolicyConnection = connectionRef(PolicyRef);

builder.queryFields((t) => ({
  policy: t.field({
    type: PolicyRef,
    nullable: true,
    description: 'A written policy, by its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => PolicyRef.find(ctx, id),
  }),
  policies: t.field({
    type: PolicyConnection,
    description:
      "The written policies, by priority or, with `search`, best match first. An agent's key gets those that apply to it.",
    args: {
      ...pageArgs(t.arg),
      category: t.arg({ type: PolicyCategoryEnum }),
      enforcement: t.arg({ type: EnforcementEnum }),
      agentId: t.arg.id({ description: 'Only those that apply to this agent.' }),
      search: t.arg.string({ description: 'Words from the name or the text.' }),
      archived: t.arg.boolean({ description: 'True gives the archived ones instead.' }),
    },
    resolve: (_, args, ctx) => listPolicies(ctx, args),
  }),
  agentsLimitedBy: t.field({
    type: AgentConnection,
    description:
      'The agents that can act now, and after this edit could only read until they renew. It changes nothing.',
    args: {
      policyId: t.arg.id({ description: 'Left out, the input describes a new policy.' }),
      input: t.arg({ type: UpdateInput, required: true }),
      ...pageArgs(t.arg),
    },
    resolve: (_, args, ctx) => agentsLimitedBy(ctx, args),
  }),
}));

builder.mutationFields((t) => ({
  createPolicy: t.field({
    type: PolicyRef,
    description: 'Creates a policy. A mandatory one limits its agents until they acknowledge it.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createPolicy(ctx, input),
  }),
  updatePolicy: t.field({
    type: PolicyRef,
    description: 'Adds a version, unless nothing but line endings has changed.',
    args: { id: t.arg.id({ required: true }), input: t.arg({ type: UpdateInput, required: true }) },
    resolve: (_, { id, input }, ctx) => updatePolicy(ctx, id, input),
  }),
  archivePolicy: t.field({
    type: PolicyRef,
    description: 'Takes a policy out of force, or with `archived: false` puts it back. Its history stays.',
    args: { id: t.arg.id({ required: true }), archived: t.arg.boolean(), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => archivePolicy(ctx, args),
  }),
  restorePolicy: t.field({
    type: PolicyRef,
    description: 'Adds a version that equals an earlier one.',
    args: { id: t.arg.id({ required: true }), version: t.arg.int({ required: true }), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => restorePolicy(ctx, args),
  }),
  applyPolicyTemplates: t.field({
    type: [PolicyRef],
    description: 'Creates the six default policies that are missing, and returns all six. It overwrites no edit.',
    resolve: (_, __, ctx) => applyPolicyTemplates(ctx),
  }),
}));
