import type { Threshold } from '../../../engine/rules.ts';
import { builder } from '../../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../../graphql/connection.ts';
import { implementNode } from '../../../graphql/node.ts';
import { AgentConnection } from '../../agents/refs.ts';
import { PolicyRef } from '../../policies/refs.ts';
import { implementVersion } from '../../versions/refs.ts';
import { RULE_FIELDS, RuleActionEnum, RuleCategoryEnum, RuleRef, RuleVersionRef, SummandEnum } from '../refs.ts';
import { agentsWithoutUsage, listRules, listVersions, ruleDiff } from '../service.ts';

const ThresholdRef = builder.objectRef<Threshold>('Threshold').implement({
  description: "Fires when more than `max` falls in one agent's rolling window.",
  fields: (t) => ({
    sumOf: t.field({
      type: SummandEnum,
      nullable: true,
      description: 'Null for a count of matches.',
      resolve: ({ measure }) => (measure === 'COUNT' ? null : measure),
    }),
    argument: t.exposeString('argument', { nullable: true, description: 'The argument that is added up.' }),
    max: t.exposeFloat('max', { description: 'The most that passes.' }),
    windowSeconds: t.exposeInt('windowSeconds', { description: 'The length of the window.' }),
  }),
});

implementVersion(RuleVersionRef, {
  description: 'A rule as one edit left it.',
  diff: ruleDiff,
  fields: (t) => ({
    rule: t.field({
      type: RuleRef,
      description: 'The rule.',
      resolve: ({ subject }, _, ctx) => RuleRef.load(ctx, subject),
    }),
    name: t.exposeString('name', RULE_FIELDS.name),
    category: t.expose('category', RULE_FIELDS.category),
    when: t.exposeString('when', RULE_FIELDS.when),
    threshold: t.expose('threshold', {
      type: ThresholdRef,
      nullable: true,
      description: 'Without one, every match fires.',
    }),
    action: t.expose('action', RULE_FIELDS.action),
    severity: t.expose('severity', RULE_FIELDS.severity),
    cooldownSeconds: t.exposeInt('cooldownSeconds', RULE_FIELDS.cooldownSeconds),
    appliesTo: t.exposeStringList('appliesTo', { description: 'Agent ids, or "*" for all.' }),
    policy: t.field({
      type: PolicyRef,
      nullable: true,
      ...RULE_FIELDS.policyId,
      resolve: ({ policyId }, _, ctx) => PolicyRef.find(ctx, policyId),
    }),
    judged: t.exposeBoolean('judged', RULE_FIELDS.judged),
    enabled: t.exposeBoolean('enabled', RULE_FIELDS.enabled),
  }),
});

const VersionConnection = connectionRef(RuleVersionRef);

implementNode(RuleRef, 'A condition that intervenes by itself, inside the decision.', (t) => ({
  name: t.string({
    ...RULE_FIELDS.name,
    resolve: async ({ currentId }, _, ctx) => (await RuleVersionRef.load(ctx, currentId)).name,
  }),
  current: t.field({
    type: RuleVersionRef,
    description: 'Its latest version.',
    resolve: ({ currentId }, _, ctx) => RuleVersionRef.load(ctx, currentId),
  }),
  versions: t.field({
    type: VersionConnection,
    description: 'Its history, newest first.',
    args: pageArgs(t.arg),
    resolve: (rule, args, ctx) => listVersions(ctx, rule, args),
  }),
  agentsWithoutUsage: t.field({
    type: AgentConnection,
    description: "For a rule on tokens or spend: its agents that reported none in the log's latest 100,000 entries.",
    args: pageArgs(t.arg),
    resolve: (rule, args, ctx) => agentsWithoutUsage(ctx, rule, args),
  }),
  template: t.exposeString('template', { nullable: true, description: 'The template that it began as.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was created.' }),
}));

const RuleConnection = connectionRef(RuleRef);

builder.queryFields((t) => ({
  rule: t.field({
    type: RuleRef,
    nullable: true,
    description: 'A rule, by its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => RuleRef.find(ctx, id),
  }),
  rules: t.field({
    type: RuleConnection,
    description: 'The rules, oldest first.',
    args: {
      ...pageArgs(t.arg),
      category: t.arg({ type: RuleCategoryEnum }),
      action: t.arg({ type: RuleActionEnum }),
      enabled: t.arg.boolean(),
      policyId: t.arg.id(),
      search: t.arg.string({ description: 'Part of a name or a condition.' }),
    },
    resolve: (_, args, ctx) => listRules(ctx, args),
  }),
}));
