import type { InputFieldBuilder } from '@pothos/core';
import { builder, enumOf, type SchemaTypes } from '../../../graphql/builder.ts';
import { REVISION, revisionArgs } from '../../versions/refs.ts';
import { RULE_FIELDS, RuleRef, SummandEnum } from '../refs.ts';
import { createRule, restoreRule, updateRule } from '../service.ts';
import { RULE_TEMPLATES, type TemplateKey } from '../templates.ts';

type Fields = InputFieldBuilder<SchemaTypes, 'InputObject'>;

const SumInput = builder.inputType('SumInput', {
  description: 'A total to watch.',
  fields: (t) => ({
    of: t.field({ type: SummandEnum, required: true, description: 'What is added up.' }),
    argument: t.string({ description: 'For ARGUMENT: its name, such as `amount` or `order.total`.' }),
    max: t.float({ required: true, description: 'The most that passes.' }),
  }),
});

const ThresholdInput = builder.inputType('ThresholdInput', {
  description: "Fires when more than `count` matches, or more than a sum, fall in one agent's rolling window.",
  fields: (t) => ({
    count: t.int({ description: 'The most matches that pass.' }),
    sum: t.field({ type: SumInput, description: 'Instead of a count.' }),
    windowSeconds: t.int({ required: true, description: 'From one second to 366 days.' }),
  }),
});

const optionalFields = (t: Fields) => ({
  name: t.string(RULE_FIELDS.name),
  action: t.field(RULE_FIELDS.action),
  severity: t.field(RULE_FIELDS.severity),
  cooldownSeconds: t.int(RULE_FIELDS.cooldownSeconds),
  appliesTo: t.stringList(RULE_FIELDS.appliesTo),
  policyId: t.id(RULE_FIELDS.policyId),
  judged: t.boolean(RULE_FIELDS.judged),
  enabled: t.boolean(RULE_FIELDS.enabled),
});

const THRESHOLD = { type: ThresholdInput, description: 'Without one, every match fires.' };

const CreateInput = builder.inputType('CreateRuleInput', {
  description: 'A rule to create.',
  fields: (t) => ({
    ...optionalFields(t),
    name: t.string({ ...RULE_FIELDS.name, required: true }),
    category: t.field({ ...RULE_FIELDS.category, required: true }),
    when: t.string({ ...RULE_FIELDS.when, required: true }),
    threshold: t.field(THRESHOLD),
    action: t.field({ ...RULE_FIELDS.action, required: true }),
    severity: t.field({ ...RULE_FIELDS.severity, required: true }),
  }),
});

const UpdateInput = builder.inputType('UpdateRuleInput', {
  description: 'What is left out stays as it is. A null threshold or policyId removes it.',
  fields: (t) => ({
    ...optionalFields(t),
    category: t.field(RULE_FIELDS.category),
    when: t.string(RULE_FIELDS.when),
    threshold: t.field(THRESHOLD),
    note: t.string(REVISION.note),
    expectedVersion: t.int(REVISION.expectedVersion),
  }),
});

const described = Object.entries(RULE_TEMPLATES).map(([key, { description }]) => [key, description]);
const TemplateEnum = enumOf<TemplateKey>('RuleTemplate', 'A ready-made rule.', Object.fromEntries(described));

const TemplateInput = builder.inputType('RuleFromTemplateInput', {
  description: "What is left out takes the template's value.",
  fields: (t) => ({
    template: t.field({ type: TemplateEnum, required: true, description: 'Which one.' }),
    limit: t.float({ description: 'For a template that counts or sums: the most that passes.' }),
    windowSeconds: t.int({ description: 'For the same: the length of the window.' }),
    timeZone: t.string({ description: 'For working hours, and required there: such as Europe/Berlin.' }),
    startHour: t.int({ description: 'For working hours: 0 to 23.' }),
    endHour: t.int({ description: 'For working hours: 1 to 24.' }),
    weekdays: t.intList({ description: 'For working hours: 1 is Monday and 7 Sunday.' }),
    phrases: t.stringList({ description: 'For forbidden phrases, and required there: up to 50, of 200 characters.' }),
    ...optionalFields(t),
  }),
});

builder.mutationFields((t) => ({
  createRule: t.field({
    type: RuleRef,
    description: 'Creates a rule. A faulty condition is refused with its position.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createRule(ctx, input),
  }),
  createRuleFromTemplate: t.field({
    type: RuleRef,
    description: 'Creates a rule without writing a condition.',
    args: { input: t.arg({ type: TemplateInput, required: true }) },
    resolve: (_, { input }, ctx) => createRule(ctx, input, input.template),
  }),
  updateRule: t.field({
    type: RuleRef,
    description: 'Adds a version. `enabled` switches the rule off or on.',
    args: { id: t.arg.id({ required: true }), input: t.arg({ type: UpdateInput, required: true }) },
    resolve: (_, { id, input }, ctx) => updateRule(ctx, id, input),
  }),
  restoreRule: t.field({
    type: RuleRef,
    description: 'Adds a version that equals an earlier one.',
    args: { id: t.arg.id({ required: true }), version: t.arg.int({ required: true }), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => restoreRule(ctx, args),
  }),
}));
