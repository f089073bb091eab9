import { builder } from '../../graphql/builder.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef, OutcomeEnum, ReasonRef } from '../decisions/refs.ts';
import type { Flip, Preview, RuleFirings } from './report.ts';

const ExampleRef = builder.objectRef<Flip['examples'][number]>('FlipExample').implement({
  description: 'A past call that a draft would decide differently.',
  fields: (t) => ({
    decisionId: t.exposeID('decisionId', { description: 'The id of its decision.' }),
    decision: t.field({
      type: DecisionRef,
      description: 'As it was recorded.',
      resolve: ({ decisionId }, _, ctx) => DecisionRef.load(ctx, decisionId),
    }),
    reasons: t.expose('reasons', {
      type: [ReasonRef],
      description: "The draft's reasons, or where it allows, those that it lifts.",
    }),
  }),
});

const FlipRef = builder.objectRef<Flip>('Flip').implement({
  description: "One agent's calls of one tool that flip the same way.",
  fields: (t) => ({
    agent: t.field(agentOf('Who made them.')),
    toolName: t.exposeString('toolName', { description: 'The tool.' }),
    from: t.expose('from', { type: OutcomeEnum, description: "Under today's policy." }),
    to: t.expose('to', { type: OutcomeEnum, description: 'Under the draft.' }),
    count: t.exposeInt('count', { description: 'How many calls.' }),
    examples: t.expose('examples', { type: [ExampleRef], description: 'The first three.' }),
  }),
});

const FiringsRef = builder.objectRef<RuleFirings>('RuleFirings').implement({
  description: 'How often a rule fires in a replay.',
  fields: (t) => ({
    name: t.exposeString('name', { description: "The rule's name." }),
    today: t.exposeInt('today', { description: "Under today's policy." }),
    draft: t.exposeInt('draft', { description: 'Under the draft.' }),
  }),
});

export const PreviewRef = builder.objectRef<Preview>('Preview').implement({
  description: "The recorded calls, decided under today's policy and under a draft.",
  fields: (t) => ({
    replayed: t.exposeInt('replayed', { description: 'How many calls were compared.' }),
    flipped: t.exposeInt('flipped', { description: 'How many of them get another outcome.' }),
    flips: t.expose('flips', { type: [FlipRef], description: 'By agent and tool, most frequent first; up to 500.' }),
    unlisted: t.exposeInt('unlisted', { description: 'Flipped calls that `flips` had no room for.' }),
    firings: t.expose('firings', { type: [FiringsRef], description: 'The rules that fire more or less often.' }),
    erased: t.exposeInt('erased', { description: 'Calls not replayed, because their arguments are erased.' }),
    externals: t.exposeInt('externals', {
      description: 'Calls not replayed, because they rest on what an external would answer.',
    }),
    masked: t.exposeInt('masked', { description: 'Calls replayed with masks in place of some values.' }),
    forgotten: t.exposeInt('forgotten', {
      description: 'Session labels and calls without a result that were let go to keep memory bounded.',
    }),
  }),
});
