import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef, nullIfForbidden } from '../../graphql/node.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef } from '../decisions/refs.ts';
import { InterventionRef } from '../interventions/refs.ts';
import { ModelRef } from '../models/refs.ts';
import { RuleRef } from '../rules/refs.ts';
import { judgementRows, listJudgements, tokensToday } from './service.ts';
import type { JudgementStatus } from './tables.ts';

const JudgementRef = nodeRef('Judgement', judgementRows.find);

const Status = enumOf<JudgementStatus>('JudgementStatus', 'How far a judgement is. Only PASSED is a pass.', {
  PENDING: 'Waiting for the model.',
  PASSED: 'The model found no violation.',
  VIOLATED: 'The model found one.',
  FAILED: 'Not judged: the model could not be asked, or gave no verdict.',
  CAPPED: "Not judged: the day's tokens would not have covered it.",
  CANCELLED: 'Not judged: the rule was switched off first.',
});

implementNode(JudgementRef, "A model's reading of one call against a rule's policy. Kept for 30 days.", (t) => ({
  status: t.expose('status', { type: Status, description: 'How far it is.' }),
  reason: t.exposeString('reason', { nullable: true, description: "The model's reason, or why there is no verdict." }),
  agent: t.field(agentOf('Who made the call.')),
  rule: t.field({
    type: RuleRef,
    nullable: true,
    description: 'Null for a key that cannot read rules.',
    resolve: ({ ruleId }, _, ctx) => RuleRef.find(ctx, ruleId)?.catch(nullIfForbidden),
  }),
  decision: t.field({
    type: DecisionRef,
    nullable: true,
    description: 'The call. Reading it needs `decisions:read`.',
    resolve: ({ decisionId }, _, ctx) => DecisionRef.find(ctx, decisionId),
  }),
  intervention: t.field({
    type: InterventionRef,
    nullable: true,
    description: 'What a violation led to.',
    resolve: ({ interventionId }, _, ctx) => InterventionRef.find(ctx, interventionId),
  }),
  policyVersionId: t.exposeID('policyVersionId', { nullable: true, description: 'The text that it was held against.' }),
  tokens: t.expose('tokens', { type: 'SafeInt', description: 'What its finished attempts took from the cap.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was queued.' }),
}));

builder.objectField(ModelRef, 'judgingTokensToday', (t) =>
  t.field({
    type: 'SafeInt',
    description: 'What judged rules have spent or reserved in this UTC day.',
    resolve: (_, __, ctx) => tokensToday(ctx),
  }),
);

const JudgementConnection = connectionRef(JudgementRef);

builder.queryField('judgements', (t) =>
  t.field({
    type: JudgementConnection,
    description: 'The calls that rules have put to the model, newest first.',
    args: { ...pageArgs(t.arg), status: t.arg({ type: Status }), ruleId: t.arg.id(), agentId: t.arg.id() },
    resolve: (_, args, ctx) => listJudgements(ctx, args),
  }),
);
