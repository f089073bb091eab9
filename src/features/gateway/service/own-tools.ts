import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { callingAgent } from '../../../auth/caller.ts';
import { badInput } from '../../../common/errors.ts';
import { indexBy } from '../../../common/maps.ts';
import { identifier, text, validate, wholeNumber } from '../../../common/validate.ts';
import { applies } from '../../../engine/onboarding.ts';
import type { Run, ServedTool, ToolSource } from '../../../service/served-tool.ts';
import { listMemories } from '../../memories/service/read.ts';
import { addMemory, deleteMemory, updateMemory } from '../../memories/service/write.ts';
import { CATEGORIES, IMPORTANCES, type Memory, reliabilityOf } from '../../memories/tables.ts';
import { budgetsOf } from '../../meters/service.ts';
import { acknowledgePolicies, currentOnboarding } from '../../onboarding/service/progress.ts';
import { readPolicyTexts } from '../../policies/read.ts';
import { ACKNOWLEDGE, BUDGETS, DESCRIPTIONS, POLICIES, RECALL, REMEMBER, YELL } from '../../tools/built-in.ts';
import { yell } from '../../yells/service.ts';

function ownTool<Input>(
  name: keyof typeof DESCRIPTIONS,
  schema: z.ZodType<Input>,
  work: (input: Input, run: Run, agentId: string) => Promise<object>,
): ServedTool {
  const inputSchema = z.toJSONSchema(schema, { io: 'input' }) as Tool['inputSchema'];
  return {
    definition: { name, description: DESCRIPTIONS[name], inputSchema },
    async run(run) {
      const answer = await work(validate(schema, run.arguments, 'arguments'), run, callingAgent(run.ctx.caller));
      return { content: [{ type: 'text', text: JSON.stringify(answer) }] };
    },
  };
}

const policies = ownTool(POLICIES, z.object({}), async (_, { ctx }, agentId) => {
  // In this order, a policy that changes in between is shown with an id that cannot be acknowledged.
  const texts = await readPolicyTexts(ctx.db, ctx.caller.organizationId);
  const { status, pending, recommended } = await currentOnboarding(ctx, agentId);
  const open = new Set([...pending, ...recommended].map(({ subject }) => subject));
  return {
    onboarding: status,
    policies: texts
      .filter((policy) => applies(policy, agentId))
      .map(({ id, subject, name, enforcement, content }) => ({
        versionId: id,
        name,
        enforcement,
        awaitsAcknowledgement: open.has(subject),
        content,
      })),
  };
});

const acknowledge = ownTool(
  ACKNOWLEDGE,
  z.object({ versionIds: z.array(identifier).describe(`The versionId of each policy, from ${POLICIES}.`) }),
  async ({ versionIds }, { ctx }) => {
    const { status, pending } = await acknowledgePolicies(ctx, versionIds);
    return { onboarding: status, stillPending: pending.map(({ name }) => name) };
  },
);

function shown(memory: Memory) {
  const { id, category, importance, source, content, expiresAt } = memory;
  return { id, category, importance, source, reliability: reliabilityOf(memory), expiresAt, content };
}

function required<T>(value: T | undefined, field: string, action: string) {
  if (value === undefined) throw badInput(field, `is required to ${action} a memory`);
  return value;
}

const remember = ownTool(
  REMEMBER,
  z.object({
    action: z.enum(['add', 'update', 'delete']).default('add'),
    id: identifier.optional().describe('The memory to update or delete.'),
    content: z.string().optional().describe('What to remember.'),
    category: z.enum(CATEGORIES).optional().describe('CONTEXT for a new memory, if left out.'),
    importance: z.enum(IMPORTANCES).exclude(['CRITICAL']).optional(),
    confidence: z.number().optional().describe('From 0 to 1.'),
    expiresAt: z.iso
      .datetime({ offset: true })
      .transform((moment) => new Date(moment))
      .optional(),
  }),
  async ({ action, id, ...given }, { ctx: outer, sessionId }, agentId) => {
    const ctx = { ...outer, allowedTool: REMEMBER };
    const input = { ...given, sessionId };
    if (action === 'delete') return deleteMemory(ctx, required(id, 'id', action), sessionId);
    if (action === 'update') return shown(await updateMemory(ctx, required(id, 'id', action), input));
    const content = required(input.content, 'content', action);
    return shown(await addMemory(ctx, { ...input, agentId, content, category: input.category ?? 'CONTEXT' }));
  },
);

const recall = ownTool(
  RECALL,
  z.object({
    search: text(1000).optional().describe('Words to look for. Left out, the newest memories.'),
    category: z.enum(CATEGORIES).optional(),
    limit: wholeNumber(1, 100).default(20),
  }),
  async ({ limit, ...filter }, { ctx }, agentId) => {
    const { nodes } = await listMemories(ctx, agentId, { first: limit, filter }).slice();
    return { memories: nodes.map(shown) };
  },
);

const budgets = ownTool(BUDGETS, z.object({}), async (_, { ctx }, agentId) => ({
  budgets: (await budgetsOf(ctx, agentId)).map(({ id: _id, ...budget }) => budget),
}));

const yelling = ownTool(
  YELL,
  z.object({
    decisionId: identifier.describe('The id at the end of the refusal, which starts with dec_.'),
    message: z.string().describe('What you were trying to do, and what was unclear.'),
  }),
  async (input, { ctx }) => ({ id: (await yell(ctx, input)).id }),
);

const TOOLS = [policies, acknowledge, remember, recall, budgets, yelling];
const BY_NAME = indexBy(TOOLS, ({ definition }) => definition.name);

export const ownTools: ToolSource = {
  list: async () => TOOLS,
  find: async (_, name) => BY_NAME.get(name),
};
