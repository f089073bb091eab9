import { z } from 'zod';
import type { Scope } from '../../auth/scopes.ts';
import { identifier } from '../../common/validate.ts';
import { ACTIONS } from '../../engine/rules.ts';

const MAX_ITEMS = 200;

const list = <T extends z.ZodType>(item: T, description: string) =>
  z.array(item).max(MAX_ITEMS).optional().describe(description);

const workflow = identifier.describe("A workflow's key.");
const agent = identifier.describe("An agent's id or handle.");
const when = z.string().nullish().describe('A CEL condition. Left out, the ceiling always holds.');

const permission = z.strictObject({
  effect: z.enum(['ALLOW', 'LIMIT', 'ASK', 'DENY']),
  limit: z.strictObject({ max: z.number(), windowSeconds: z.number() }).nullish().describe('Only for LIMIT.'),
});

const grid = z.strictObject({
  workflows: list(z.strictObject({ key: z.string(), name: z.string() }), 'Workflows to add. They start at DENY.'),
  defaults: list(z.strictObject({ workflow, permission }), 'What agents without an override get.'),
  tiers: list(z.strictObject({ agent, tier: z.enum(['OBSERVE', 'ASSIST', 'ACT', 'CUSTOM']) }), 'Tiers to set.'),
  cells: list(
    z.strictObject({ agent, workflow, permission: permission.nullish() }),
    "Agents' own cells. One without a permission goes back to inheriting.",
  ),
  removeCeilings: list(z.strictObject({ workflow, when }), 'Removes the ceilings with this workflow and condition.'),
  addCeilings: list(z.strictObject({ workflow, permission, when }), 'Restrictions on every agent. Others stay.'),
  tools: list(
    z.strictObject({ name: z.string(), workflow, recipientArguments: z.array(z.string()).nullish() }),
    'Tools to put in a workflow.',
  ),
  switches: list(
    z.strictObject({ tool: identifier, enabled: z.boolean(), agent: agent.nullish() }),
    'Tools to switch off or on, for one agent or for all.',
  ),
});

const threshold = z.strictObject({
  count: z.number().nullish(),
  sum: z
    .strictObject({ of: z.enum(['TOKENS', 'COST_USD', 'ARGUMENT']), argument: z.string().nullish(), max: z.number() })
    .nullish(),
  windowSeconds: z.number(),
});

const rule = z.strictObject({
  id: identifier.nullish().describe('The rule to change. Left out, a new one, which needs name, when and action.'),
  name: z.string().nullish(),
  category: z.enum(['ANOMALY_DETECTION', 'POLICY_COMPLIANCE', 'COMMUNICATION', 'SECURITY']).nullish(),
  when: z.string().nullish().describe('A CEL condition.'),
  threshold: threshold.nullish().describe('Either a count or a sum. Without one, every match fires.'),
  action: z.enum(ACTIONS).nullish(),
  severity: z.enum(['LOW', 'MEDIUM', 'HIGH', 'CRITICAL']).nullish(),
  cooldownSeconds: z.number().nullish(),
  appliesTo: z.array(identifier).nullish().describe('Agent ids or handles, or "*" for all.'),
  policyId: identifier.nullish(),
  enabled: z.boolean().nullish(),
  judged: z.boolean().nullish(),
});

const flow = z.strictObject({
  source: z.string().describe('The whole flow policy, in TOML.'),
  tests: list(z.strictObject({ name: z.string(), source: z.string() }), "All its tests. Left out, today's stay."),
});

/** The shape of a draft change. Its values are judged by the features that they belong to. */
export const draftSchema = z.strictObject({
  grid: grid.optional(),
  rules: list(rule, 'Rules to create or change. What a change leaves out stays.'),
  flow: flow.optional(),
});

export type Draft = z.infer<typeof draftSchema>;

export const PART_SCOPES = { grid: 'permissions:update', rules: 'rules:update', flow: 'flowPolicy:update' } as const;

/** What it takes to change all that a draft touches. */
export const scopesFor = (draft: Draft) =>
  draftSchema.keyof().options.flatMap((part): Scope[] => (draft[part] ? [PART_SCOPES[part]] : []));
