import { z } from 'zod';
import { parametersSchema } from '../parameters.ts';

const name = z.string().min(1);
const names = z.array(name);
const text = z.string().optional();
const table = <T extends z.ZodType>(value: T) => z.record(z.string(), value);
const list = z.array(z.string());
const labelList = z.union([z.literal('public').transform((word) => [word]), list], 'Expected a list of strings');
const restriction = z.strictObject({ trust: name.optional(), audience: labelList.optional() });
const positive = z
  .int()
  .min(1)
  .max(2 ** 31 - 1);

export const requiresSchema = z.strictObject({
  trust: name.optional(),
  audience: z.strictObject({ contains: labelList.optional(), within: labelList.optional() }).optional(),
  effects: z.strictObject({ contains: names.optional(), excludes: names.optional() }).optional(),
  attention: names.optional(),
});

const tool = z.strictObject({
  name,
  server: name.optional(),
  description: text,
  tags: names.optional(),
  parameters: parametersSchema.optional(),
  delta: restriction.optional(),
  forwards: restriction.optional(),
  requires: requiresSchema.optional(),
  effects: names.optional(),
  annotator: name.optional(),
  recorder: name.optional(),
});

const authority = z.strictObject({
  name,
  hint: text,
  tags: names.optional(),
  except_tags: names.optional(),
  permits: z
    .strictObject({
      trust_below: name.optional(),
      audience_missing: list.optional(),
      effects_containing: names.optional(),
      prior_effects_containing: names.optional(),
      attention: names.optional(),
    })
    .optional(),
  unattended_only: z.boolean().optional(),
});

const sanitizer = z.strictObject({
  name,
  on: z.array(z.enum(['tool_input', 'tool_output'])).min(1),
  hint: text,
  tags: names.optional(),
  permits: z.strictObject({
    audience: z.strictObject({ from: list, to: list }).optional(),
    trust: z.strictObject({ from: name, to: name }).optional(),
  }),
  builtin: name.optional(),
});

const annotator = z.strictObject({
  name,
  hint: text,
  builtin: name.optional(),
  inputs: table(z.string()).optional(),
  ranks: names.optional(),
  audiences: list.optional(),
  marks: names.optional(),
  effects: names.optional(),
});

const level = z.enum(['self', 'internal']);
const unused = z.unknown().optional();

const policy = z.strictObject({
  version: z.literal(2, 'Only version 2 is supported'),
  trust_chain: names.optional(),
  tool: z.array(tool).optional(),
  authority: z.array(authority).optional(),
  sanitizer: z.array(sanitizer).optional(),
  annotator: z.array(annotator).optional(),
  audience: z
    .strictObject({
      self: names.optional(),
      internal: names.optional(),
      group: table(z.strictObject({ from: names.min(1), within: level.optional() })).optional(),
    })
    .optional(),
  deployment: z
    .strictObject({
      starting_label: restriction.optional(),
      confined_results: names.optional(),
      context_control: z.boolean().optional(),
      hint: text,
      binding: unused,
      dispatch: unused,
      assumed_tools: unused,
      provider_run_tools: unused,
      provider_surfaces: unused,
    })
    .optional(),
  boundary: restriction.optional(),
  limits: z.strictObject({ planner_cap: z.int().optional() }).optional(),
});

export const bindingSchema = z.looseObject({
  url: name.optional(),
  command: z.tuple([name], z.string()).optional(),
  builtin: name.optional(),
  uses: name.optional(),
  token_env: name.optional(),
  selectors: z.array(z.strictObject({ template: name, feeds: level.optional() })).optional(),
  lookup: name.optional(),
});

const bindings = table(bindingSchema).optional();

export const externalsSchema = z.looseObject({
  timeout_ms: positive.optional(),
  max_body_bytes: positive.optional(),
  review_timeout_ms: positive.optional(),
  authorities: bindings,
  sanitizers: bindings,
  annotators: bindings,
  audience: bindings,
  context: bindings,
  recorders: bindings,
});

const servers = table(names).optional();
const targets = z.array(z.strictObject({ name, args: table(name).optional() }));

export const documentSchema = z.looseObject({
  include: names.optional(),
  policy,
  externals: externalsSchema.optional(),
  server_aliases: servers,
  aliases: z.strictObject({ mcp: servers, tool: table(table(targets)).optional() }).optional(),
  reporting: z.looseObject({ agent_yell: z.boolean().optional() }).optional(),
});

export type Document = z.infer<typeof documentSchema>;
export type ToolEntry = z.infer<typeof tool>;
export type AuthorityEntry = z.infer<typeof authority>;
export type SanitizerEntry = z.infer<typeof sanitizer>;
export type AnnotatorEntry = z.infer<typeof annotator>;
export type BindingEntry = z.infer<typeof bindingSchema>;
export type AliasTargets = z.infer<typeof targets>;
