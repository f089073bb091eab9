import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf, itself } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import type { TestOutcome } from '../flow/draft.ts';
import { PreviewRef } from '../preview/refs.ts';
import { scopesFor } from './draft.ts';
import { ProposalRef } from './refs.ts';
import { type Assessment, type AssessmentStep, assessDraft, watchAssessment } from './service/assess.ts';
import type { Fault } from './service/plan.ts';
import { approveProposal, createProposal, listProposals, rejectProposal } from './service/proposals.ts';
import type { ProposalStatus } from './tables.ts';

const StatusEnum = enumOf<ProposalStatus>('ProposalStatus', 'Where a proposal stands.', {
  OPEN: 'It waits for a person.',
  APPROVED: 'A person approved it.',
  REJECTED: 'A person rejected it.',
});

const FaultRef = builder.objectRef<Fault>('DraftFault').implement({
  description: 'Something wrong with a draft.',
  fields: (t) => ({
    path: t.exposeString('path', { description: 'Where in the draft, such as `rules.0`.' }),
    message: t.exposeString('message', { description: 'What is wrong.' }),
  }),
});

const TestRef = builder.objectRef<TestOutcome>('DraftTestResult').implement({
  description: "How one of the flow policy's tests went.",
  fields: (t) => ({
    name: t.exposeString('name', { description: "The test's name." }),
    passed: t.boolean({ description: 'Whether it passed.', resolve: ({ failure }) => failure === null }),
    failure: t.exposeString('failure', { nullable: true, description: 'Why it did not, with the line.' }),
  }),
});

const AssessmentRef = builder.objectRef<Omit<Assessment, 'base'>>('Assessment').implement({
  description: 'What a draft would change, and whether it is sound.',
  fields: (t) => ({
    valid: t.boolean({ description: 'Whether it has no faults.', resolve: ({ faults }) => faults.length === 0 }),
    faults: t.expose('faults', { type: [FaultRef], description: 'What must be put right, a failed test included.' }),
    diff: t.exposeString('diff', { description: 'Under a heading for each part, lines that go ("-") and come ("+").' }),
    tests: t.expose('tests', { type: [TestRef], description: 'Empty unless the draft has a flow policy that loads.' }),
    preview: t.expose('preview', { type: PreviewRef, nullable: true, description: 'Null if there are faults.' }),
  }),
});

const StepRef = builder.objectRef<AssessmentStep>('AssessmentStep').implement({
  description: 'How far an assessment has come.',
  fields: (t) => ({
    done: t.expose('done', { type: 'SafeInt', description: 'The decisions and results read so far.' }),
    total: t.expose('total', { type: 'SafeInt', description: 'How many there are.' }),
    assessment: t.expose('assessment', { type: AssessmentRef, nullable: true, description: 'Only in the last step.' }),
  }),
});

const SINCE = { type: 'DateTime', description: 'Replays only the calls from then on. Left out, all.' } as const;
const DRAFT = 'An object with any of `grid`, `rules` and `flow`; see docs/changing-policy.md.';

implementNode(ProposalRef, 'A draft change of policy, which takes effect only when a person approves it.', (t) => ({
  title: t.exposeString('title', { description: 'What it does, in a line.' }),
  rationale: t.exposeString('rationale', { nullable: true, description: 'Why.' }),
  draft: t.expose('draft', { type: 'JSON', description: DRAFT }),
  assessment: t.expose('assessment', { type: AssessmentRef, description: 'As it was when the proposal was made.' }),
  requiredScopes: t.stringList({
    description: 'What an approver must hold.',
    resolve: ({ draft }) => scopesFor(draft),
  }),
  status: t.expose('status', { type: StatusEnum, description: 'Where it stands.' }),
  author: t.expose('author', { type: ActorRef, description: 'Who proposed it.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When.' }),
  answeredBy: t.expose('answeredBy', { type: ActorRef, nullable: true, description: 'Who approved or rejected it.' }),
  pullRequestUrl: t.exposeString('pullRequestUrl', {
    nullable: true,
    description: 'If it was approved while GitHub sync was on: the pull request whose merge applies its flow part.',
  }),
  answeredAt: t.expose('answeredAt', { type: 'DateTime', nullable: true, description: 'When they did.' }),
  comment: t.exposeString('comment', { nullable: true, description: 'Their words on it.' }),
}));

const ProposalConnection = connectionRef(ProposalRef);

builder.queryFields((t) => ({
  proposal: t.field({
    type: ProposalRef,
    nullable: true,
    description: 'One proposal.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => ProposalRef.find(ctx, id),
  }),
  proposals: t.field({
    type: ProposalConnection,
    description: 'The proposals, newest first.',
    args: { ...pageArgs(t.arg), status: t.arg({ type: StatusEnum }) },
    resolve: (_, args, ctx) => listProposals(ctx, args),
  }),
}));

builder.mutationFields((t) => {
  const draft = t.arg({ type: 'JSON', required: true, description: DRAFT });
  const answer = { id: t.arg.id({ required: true }), comment: t.arg.string() };
  return {
    assessDraft: t.field({
      type: AssessmentRef,
      description:
        "Validates, tests and previews a draft. It stores nothing, but flow tests ask the policy's externals.",
      args: { draft, since: t.arg(SINCE) },
      resolve: (_, args, ctx) => assessDraft(ctx, args.draft, args.since),
    }),
    createProposal: t.field({
      type: ProposalRef,
      description: 'Stores a draft with its assessment, for a person to approve.',
      args: { title: t.arg.string({ required: true }), rationale: t.arg.string(), draft, since: t.arg(SINCE) },
      resolve: (_, args, ctx) => createProposal(ctx, { ...args, draft: args.draft }),
    }),
    approveProposal: t.field({
      type: ProposalRef,
      description: 'Applies all its parts, or none. CONFLICT if something that it changes has a newer version.',
      args: answer,
      resolve: (_, args, ctx) => approveProposal(ctx, args),
    }),
    rejectProposal: t.field({
      type: ProposalRef,
      description: 'Closes a proposal, and changes nothing else.',
      args: answer,
      resolve: (_, args, ctx) => rejectProposal(ctx, args),
    }),
  };
});

builder.subscriptionField('draftAssessment', (t) =>
  t.field({
    type: StepRef,
    description: 'Like `assessDraft`, with progress. It ends after the step that holds the assessment.',
    args: { draft: t.arg({ type: 'JSON', required: true, description: DRAFT }), since: t.arg(SINCE) },
    subscribe: (_, { draft, since }, ctx) => watchAssessment(ctx, draft, since),
    resolve: itself<AssessmentStep>,
  }),
);
