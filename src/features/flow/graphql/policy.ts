import type { ArgBuilder } from '@pothos/core';
import { builder, type SchemaTypes } from '../../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../../graphql/connection.ts';
import { ToolRef } from '../../tools/refs.ts';
import { McpServerRef } from '../../upstreams/refs.ts';
import { implementVersion, revisionArgs } from '../../versions/refs.ts';
import type { ToolCoverage } from '../coverage.ts';
import type { Verdict } from '../draft.ts';
import { CoverageEnum, FlowPolicyVersionRef, PULL_REQUEST } from '../refs.ts';
import { restoreFlowPolicy, setFlowEnforcement, updateFlowPolicy, validateFlowPolicy } from '../service/edits.ts';
import {
  coverageTotals,
  type FlowState,
  flowDiff,
  flowVersionRows,
  getFlowPolicy,
  refusedTools,
  serverCoverage,
  sessionsOnOlderVersions,
  toolCoverage,
  warningsOf,
} from '../service/read.ts';
import type { NamedSource } from '../tables.ts';

const TEST = { description: 'A trajectory test that every change to the flow policy must pass.' };
const TEST_NAME = { description: 'What errors call it. Unique in the policy.' };
const TEST_SOURCE = { description: 'The text of an .appa file.' };
const EFFECTIVE = { description: 'The policy as one file, with its batteries written out.' };
const WARNINGS = { description: 'What loads, but may not do what its author meant.' };
const REFUSED = { description: 'The listed tools that cannot run, because no rule and no catch-all takes them.' };

const TestRef = builder.objectRef<NamedSource>('FlowTest').implement({
  ...TEST,
  fields: (t) => ({ name: t.exposeString('name', TEST_NAME), source: t.exposeString('source', TEST_SOURCE) }),
});

const TestInput = builder.inputType('FlowTestInput', {
  ...TEST,
  fields: (t) => ({
    name: t.string({ required: true, ...TEST_NAME }),
    source: t.string({ required: true, ...TEST_SOURCE }),
  }),
});

implementVersion(FlowPolicyVersionRef, {
  description: 'The flow policy at one time, with its batteries and tests. A session keeps the one it started with.',
  diff: flowDiff,
  fields: (t) => ({
    source: t.exposeString('source', { description: 'The root policy, in TOML.' }),
    effectiveSource: t.exposeString('effectiveSource', EFFECTIVE),
    tests: t.expose('tests', { type: [TestRef], description: 'The tests that it passed, by name.' }),
    commit: t.exposeString('commit', { nullable: true, description: 'The Git commit that GitHub sync took it from.' }),
    enforcedBatteries: t.stringList({
      description: 'The names of the batteries in force, in the order of their rules.',
      resolve: ({ batteries }) => batteries.filter(({ missing }) => missing.length === 0).map(({ name }) => name),
    }),
  }),
});

const TotalRef = builder.objectRef<{ coverage: ToolCoverage; tools: number }>('CoverageTotal').implement({
  description: 'How many tools have one kind of coverage.',
  fields: (t) => ({
    coverage: t.expose('coverage', { type: CoverageEnum, description: 'The kind.' }),
    tools: t.exposeInt('tools', { description: 'How many.' }),
  }),
});

const VersionConnection = connectionRef(FlowPolicyVersionRef);

const FlowPolicyRef = builder.objectRef<FlowState>('FlowPolicy').implement({
  description: 'Where data may go, given what a session has read.',
  fields: (t) => ({
    active: t.expose('active', {
      type: FlowPolicyVersionRef,
      nullable: true,
      description: 'The last valid version: what new sessions start with.',
    }),
    effectiveSource: t.string({ ...EFFECTIVE, nullable: true, resolve: ({ active }) => active.effectiveSource }),
    error: t.exposeString('error', {
      nullable: true,
      description: 'Why the latest change did not take effect; null if it did.',
    }),
    pullRequestUrl: t.exposeString('pullRequestUrl', PULL_REQUEST),
    enforced: t.exposeBoolean('enforced', { description: 'While false, the policy refuses nothing.' }),
    warnings: t.stringList({ ...WARNINGS, resolve: ({ policy, active }, _, ctx) => warningsOf(ctx, policy, active) }),
    refusedTools: t.stringList({ ...REFUSED, resolve: ({ policy }, _, ctx) => refusedTools(ctx, policy) }),
    coverage: t.field({
      type: [TotalRef],
      description: 'The totals of Tool.coverage.',
      resolve: (state, _, ctx) => coverageTotals(ctx, state),
    }),
    sessionsOnOlderVersions: t.int({
      description: 'How many open sessions started before the active version, apart from standing ones.',
      resolve: ({ active }, _, ctx) => sessionsOnOlderVersions(ctx, active),
    }),
    versions: t.field({
      type: VersionConnection,
      description: 'Newest first.',
      args: pageArgs(t.arg),
      resolve: (_, args, ctx) => flowVersionRows.page(ctx, args),
    }),
  }),
});

const VerdictRef = builder.objectRef<Verdict>('FlowPolicyValidation').implement({
  description: 'What saving a draft would do. With an error, the rest is empty.',
  fields: (t) => ({
    error: t.string({ nullable: true, description: 'Why it would not take effect.', resolve: ({ error }) => error }),
    effectiveSource: t.string({
      ...EFFECTIVE,
      nullable: true,
      resolve: (verdict) => (verdict.error === null ? verdict.content.effectiveSource : null),
    }),
    warnings: t.stringList({
      ...WARNINGS,
      resolve: (verdict, _, ctx) => (verdict.error === null ? warningsOf(ctx, verdict.policy, verdict.content) : []),
    }),
    refusedTools: t.stringList({
      ...REFUSED,
      resolve: (verdict, _, ctx) => (verdict.error === null ? refusedTools(ctx, verdict.policy) : []),
    }),
  }),
});

builder.objectField(ToolRef, 'coverage', (t) =>
  t.field({
    type: CoverageEnum,
    description: 'Under the active flow policy. Needs flowPolicy:read.',
    resolve: (tool, _, ctx) => toolCoverage(ctx, tool),
  }),
);

builder.objectField(McpServerRef, 'coverage', (t) =>
  t.field({
    type: [TotalRef],
    description: "The totals of its tools' coverage. Needs flowPolicy:read.",
    resolve: ({ id }, _, ctx) => serverCoverage(ctx, id),
  }),
);

builder.queryField('flowPolicy', (t) =>
  t.field({
    type: FlowPolicyRef,
    description: "The organization's flow policy.",
    resolve: (_, __, ctx) => getFlowPolicy(ctx),
  }),
);

const draftArgs = (arg: ArgBuilder<SchemaTypes>) => ({
  source: arg.string({ required: true }),
  tests: arg({ type: [TestInput], description: 'Replaces the stored tests. Left out, they stay.' }),
});

builder.mutationFields((t) => ({
  updateFlowPolicy: t.field({
    type: FlowPolicyRef,
    description: 'A source that is invalid, or fails a test, changes nothing but FlowPolicy.error.',
    args: { ...draftArgs(t.arg), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => updateFlowPolicy(ctx, args),
  }),
  validateFlowPolicy: t.field({
    type: VerdictRef,
    description: "Checks a draft and stores nothing. Its tests do ask the draft's externals.",
    args: draftArgs(t.arg),
    resolve: (_, args, ctx) => validateFlowPolicy(ctx, args),
  }),
  restoreFlowPolicy: t.field({
    type: FlowPolicyRef,
    description: "Saves an earlier version's source and tests again, with the batteries as they are now.",
    args: { version: t.arg.int({ required: true }), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => restoreFlowPolicy(ctx, args),
  }),
  setFlowEnforcement: t.boolean({
    description: 'Returns the new setting. While it is off, labels still move and decisions record would-be refusals.',
    args: { enforced: t.arg.boolean({ required: true }) },
    resolve: (_, { enforced }, ctx) => setFlowEnforcement(ctx, enforced),
  }),
}));
