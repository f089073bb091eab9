import { ActorRef } from '../../../graphql/actor.ts';
import { builder } from '../../../graphql/builder.ts';
import { periodArgs } from '../../../graphql/connection.ts';
import { nullIfForbidden } from '../../../graphql/node.ts';
import { DecisionRef } from '../../decisions/refs.ts';
import { RuleRef, RuleVersionRef } from '../../rules/refs.ts';
import { InterventionRef } from '../refs.ts';
import { acknowledgeAlert, alertOf, countInterventions, silencedCount } from '../service/review.ts';
import type { Alert } from '../tables.ts';

const AlertRef = builder.objectRef<Alert>('Alert').implement({
  description: 'Whether a person has looked at an ALERT.',
  fields: (t) => ({
    id: t.id({ description: 'For caches.', resolve: ({ id }) => `${id}:alert` }),
    open: t.boolean({
      description: 'True until it is acknowledged.',
      resolve: ({ acknowledgedAt }) => acknowledgedAt === null,
    }),
    acknowledgedBy: t.expose('acknowledgedBy', { type: ActorRef, nullable: true, description: 'Who acknowledged it.' }),
    acknowledgedAt: t.expose('acknowledgedAt', { type: 'DateTime', nullable: true, description: 'When they did.' }),
    comment: t.exposeString('comment', { nullable: true, description: 'What they said.' }),
  }),
});

builder.objectFields(InterventionRef, (t) => ({
  rule: t.field({
    type: RuleRef,
    nullable: true,
    description: 'The rule that fired. Null for a person, and for a key that cannot read rules.',
    resolve: ({ ruleId }, _, ctx) => RuleRef.find(ctx, ruleId)?.catch(nullIfForbidden),
  }),
  ruleVersion: t.field({
    type: RuleVersionRef,
    nullable: true,
    description: 'The rule as it was then.',
    resolve: ({ ruleVersionId }, _, ctx) => RuleVersionRef.find(ctx, ruleVersionId)?.catch(nullIfForbidden),
  }),
  decision: t.field({
    type: DecisionRef,
    nullable: true,
    description: 'The call that set the rule off.',
    resolve: ({ decisionId }, _, ctx) => DecisionRef.find(ctx, decisionId),
  }),
  alert: t.field({
    type: AlertRef,
    nullable: true,
    description: 'For an ALERT. A silenced one shares that of the alert that began its cooldown.',
    resolve: ({ id, action, silencedBy }, _, ctx) => (action === 'ALERT' ? alertOf(ctx, silencedBy ?? id) : null),
  }),
  silenced: t.boolean({
    description: 'Whether it fell in a cooldown, and so notified nobody.',
    resolve: ({ silencedBy }) => silencedBy !== null,
  }),
  silencedCount: t.int({
    description: 'How many later firings the cooldown that it began has silenced.',
    resolve: ({ id, ruleId, silencedBy }, _, ctx) => (ruleId && !silencedBy ? silencedCount(ctx, id) : 0),
  }),
}));

const DayCount = builder.objectRef<{ day: string; count: number }>('DayCount').implement({
  description: 'The interventions of one day.',
  fields: (t) => ({
    day: t.exposeString('day', { description: 'Such as 2030-01-31.' }),
    count: t.exposeInt('count', { description: 'How many.' }),
  }),
});

const RuleCount = builder.objectRef<{ key: string; count: number }>('RuleCount').implement({
  description: 'The firings of one rule.',
  fields: (t) => ({
    rule: t.field({ type: RuleRef, description: 'The rule.', resolve: ({ key }, _, ctx) => RuleRef.load(ctx, key) }),
    count: t.exposeInt('count', { description: 'How many, silenced ones included.' }),
  }),
});

const CountsRef = builder.objectRef<ReturnType<typeof countInterventions>>('InterventionCounts').implement({
  description: 'The interventions of a period, counted.',
  fields: (t) => ({
    total: t.int({ description: 'All of them.', resolve: ({ total }) => total() }),
    byDay: t.field({
      type: [DayCount],
      description: 'The days that had any, in order.',
      resolve: ({ byDay }) => byDay(),
    }),
    byRule: t.field({
      type: [RuleCount],
      description: 'The rules that fired, most often first.',
      resolve: ({ byRule }) => byRule(),
    }),
  }),
});

builder.queryField('interventionCounts', (t) =>
  t.field({
    type: CountsRef,
    description: 'For a weekly review. Without `since`, the last seven days.',
    args: { ...periodArgs(t.arg), timeZone: t.arg.string({ description: 'Where days begin. Left out, UTC.' }) },
    resolve: (_, args, ctx) => countInterventions(ctx, args),
  }),
);

builder.mutationField('acknowledgeAlert', (t) =>
  t.field({
    type: InterventionRef,
    description: 'Closes an alert. A repeat changes nothing.',
    args: { id: t.arg.id({ required: true }), comment: t.arg.string() },
    resolve: (_, { id, comment }, ctx) => acknowledgeAlert(ctx, id, comment),
  }),
);
