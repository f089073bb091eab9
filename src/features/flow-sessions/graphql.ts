import { describeAudience, type Label, type Trajectory } from '../../engine/flow/index.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { nullIfForbidden } from '../../graphql/node.ts';
import { DecisionRef, ReasonRef } from '../decisions/refs.ts';
import { FlowPolicyVersionRef } from '../flow/refs.ts';
import { SessionRef } from '../sessions/refs.ts';
import { listSteps, trajectoryOf } from './service.ts';
import type { FlowStep, FlowStepKind } from './tables.ts';

const LabelRef = builder.objectRef<Label>('FlowLabel').implement({
  description: 'How far what a session has read can be trusted, and who may see it.',
  fields: (t) => ({
    trust: t.exposeString('trust', { description: "A rank of the policy's trust chain." }),
    audience: t.string({
      description: 'In words, such as "public", "internal" or "nobody". Long lists are cut short.',
      resolve: ({ audience }) => describeAudience(audience),
    }),
    audienceLists: t.field({
      type: 'JSON',
      description: 'A list of lists. A reader must be in each; with no list, the audience is public.',
      resolve: ({ audience }) => audience,
    }),
  }),
});

const StateRef = builder.objectRef<Trajectory>('FlowState').implement({
  description: 'What the flow policy knows of a session.',
  fields: (t) => ({
    label: t.expose('label', { type: LabelRef, description: 'Narrowed by each allowed read.' }),
    recordedEffects: t.stringList({ description: 'Of calls reported as succeeded.', resolve: (s) => s.recorded }),
    reservedEffects: t.stringList({
      description: 'Of allowed calls whose result is not reported, or is unknown.',
      resolve: ({ reserved }) => Object.keys(reserved).sort(),
    }),
  }),
});

const KindEnum = enumOf<FlowStepKind>('FlowStepKind', "What changed a session's label or effects.", {
  CALL: 'An allowed call narrowed the label, or reserved effects.',
  RESULT: "A call's result recorded or freed its effects.",
  MOVED: 'The session was moved to the newest version of the policy.',
  COPIED: "The label was narrowed by another session's.",
  RESET: "The label was set back to a new session's.",
});

const StepRef = builder.objectRef<FlowStep>('FlowStep').implement({
  description: "One change to a session's label or effects.",
  fields: (t) => ({
    id: t.exposeID('id', { description: 'Unique, and stable for good.' }),
    kind: t.expose('kind', { type: KindEnum, description: 'What made the change.' }),
    state: t.expose('trajectory', { type: StateRef, description: 'The state afterwards.' }),
    decision: t.field({
      type: DecisionRef,
      nullable: true,
      description: 'For CALL and RESULT: the decision that allowed the call.',
      resolve: ({ decisionId }, _, ctx) => DecisionRef.find(ctx, decisionId),
    }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it happened.' }),
  }),
});

const StepConnection = connectionRef(StepRef, 'log');

builder.objectFields(SessionRef, (t) => ({
  flowPolicyVersion: t.field({
    type: FlowPolicyVersionRef,
    nullable: true,
    description: 'The version that governs this session. Null to a key that may not read the flow policy.',
    resolve: ({ flowVersionId }, _, ctx) => FlowPolicyVersionRef.load(ctx, flowVersionId).catch(nullIfForbidden),
  }),
  flow: t.field({
    type: StateRef,
    description: 'Its label and effects now.',
    resolve: (session, _, ctx) => trajectoryOf(ctx, session),
  }),
  flowHistory: t.field({
    type: StepConnection,
    description: 'Each change to its label or effects, newest first.',
    args: pageArgs(t.arg),
    resolve: (session, args, ctx) => listSteps(ctx, session, args),
  }),
}));

builder.objectFields(DecisionRef, (t) => ({
  flowVersion: t.exposeInt('flowVersion', {
    nullable: true,
    description: "The number of the version of the flow policy that governed the call's session.",
  }),
  unenforcedReasons: t.field({
    type: [ReasonRef],
    description: 'What the flow policy would have refused or held the call for, had it been enforced.',
    resolve: ({ flow }) => flow?.unenforced ?? [],
  }),
  sanitizers: t.stringList({
    description: "The sanitizers that the server applied to the call's arguments or to its result.",
    resolve: ({ flow }) => [flow?.inputSanitizer, flow?.outputSanitizer].filter((name) => name !== undefined),
  }),
  resultWithheld: t.boolean({
    description: "Whether the flow policy kept the tool's result from the agent.",
    resolve: ({ flow }) => flow?.withheld === true,
  }),
}));
