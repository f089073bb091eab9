import type { Explanation, GateName, Step } from '../../../engine/decide.ts';
import { builder, enumOf, GATED } from '../../../graphql/builder.ts';
import { CallStatusEnum, DecisionRef, OutcomeEnum, ReasonRef } from '../refs.ts';
import { check, checkMany, explainCall, reportResult } from '../service.ts';

const TOOL = { required: true, description: "The tool's name." } as const;
const ARGUMENTS = { type: 'JSON', description: 'An object of at most 1 MiB and 64 levels.' } as const;

const CheckInput = builder.inputType('CheckInput', {
  description: 'A call that an agent wants to make.',
  fields: (t) => ({
    sessionId: t.id({ required: true, description: 'From `startSession`.' }),
    tool: t.string(TOOL),
    arguments: t.field(ARGUMENTS),
    requestId: t.string({ description: 'Makes a retry safe: the same id is decided, logged and charged once.' }),
  }),
});

const ReportInput = builder.inputType('ReportResultInput', {
  description: 'What came of an allowed call.',
  fields: (t) => ({
    decisionId: t.id({ required: true, description: 'The decision that allowed it.' }),
    status: t.field({ type: CallStatusEnum, required: true, description: 'How it ended.' }),
    tokens: t.int({ description: 'Tokens used.' }),
    costUsd: t.float({ description: 'Rounded to nine decimals, and summed exactly.' }),
  }),
});

const ExplainInput = builder.inputType('ExplainCallInput', {
  description: 'A call to try out.',
  fields: (t) => ({
    agentId: t.id({ description: "Whose call it is. An agent's own key needs none." }),
    sessionId: t.id({ description: 'Left out, a fresh session.' }),
    tool: t.string(TOOL),
    arguments: t.field(ARGUMENTS),
  }),
});

const GateEnum = enumOf<GateName>('Gate', 'The checks that a call passes, in order.', {
  PAUSE_ALL: 'Whether every agent is paused.',
  AGENT: 'Whether the agent is retired, killed or paused, or its session has ended.',
  MASTER: 'Whether run_assistant is denied.',
  TOOL: 'Whether the tool has a workflow and is switched on.',
  ONBOARDING: 'Whether a mandatory policy is unacknowledged, for a tool that does more than read.',
  GRID: "The agent's cells and the ceilings.",
  FLOW: "Whether the session's flow policy lets this data go there.",
  BUDGET: 'Whether every limit has room.',
  APPROVAL: 'Whether an approval or a grant covers what the earlier gates asked.',
  RULES: 'Whether a rule refuses the call or stops the agent. Rules also see calls that the gates before them refuse.',
});

const StepRef = builder.objectRef<Step>('GateStep').implement({
  description: 'What one gate says of a call.',
  fields: (t) => ({
    gate: t.expose('gate', { type: GateEnum, description: 'The gate.' }),
    outcome: t.expose('outcome', {
      type: OutcomeEnum,
      nullable: true,
      description: 'ALLOW if it has no objection; null if an earlier gate refused.',
    }),
    reasons: t.expose('reasons', { type: [ReasonRef], description: 'Its objections.' }),
  }),
});

const ExplanationRef = builder.objectRef<Explanation>('CallExplanation').implement({
  description: 'What `check` would answer now, and why.',
  fields: (t) => ({
    outcome: t.expose('outcome', { type: OutcomeEnum, description: 'What the outcome would be.' }),
    reasons: t.expose('reasons', { type: [ReasonRef], description: 'What its reasons would be.' }),
    wouldHaveBeen: t.expose('wouldHaveBeen', { type: OutcomeEnum, nullable: true, description: 'As on Decision.' }),
    units: t.exposeInt('units', { description: 'What the call would count for against a limit.' }),
    steps: t.expose('steps', { type: [StepRef], description: 'Every gate, in order.' }),
  }),
});

builder.queryField('explainCall', (t) =>
  t.field({
    type: ExplanationRef,
    description: 'A dry run: explains a call gate by gate, and changes nothing.',
    args: { input: t.arg({ type: ExplainInput, required: true }) },
    resolve: (_, { input }, ctx) => explainCall(ctx, input),
  }),
);

builder.mutationFields((t) => ({
  check: t.field({
    type: DecisionRef,
    description: 'May this call run? The answer is in the log before it is given.',
    extensions: GATED,
    args: { input: t.arg({ type: CheckInput, required: true }) },
    resolve: (_, { input }, ctx) => check(ctx, input),
  }),
  checkMany: t.field({
    type: [DecisionRef],
    nullable: { list: false, items: true },
    description: 'Up to 100 calls, decided in order. An invalid one is null, with an error at its index.',
    extensions: GATED,
    args: { inputs: t.arg({ type: [CheckInput], required: true }) },
    resolve: (_, { inputs }, ctx) => checkMany(ctx, inputs),
  }),
  reportResult: t.field({
    type: DecisionRef,
    description: 'Once per allowed call; a repeat changes nothing.',
    extensions: GATED,
    args: { input: t.arg({ type: ReportInput, required: true }) },
    resolve: (_, { input }, ctx) => reportResult(ctx, input),
  }),
}));
