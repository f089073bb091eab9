import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { notFound } from '../../../common/errors.ts';
import { identifier, optional } from '../../../common/validate.ts';
import type { Context } from '../../../service/context.ts';
import type { Page } from '../../../service/paging.ts';
import { listAgents } from '../../agents/service.ts';
import { argumentsOf, decisionRows, listDecisions } from '../../decisions/service.ts';
import type { Decision } from '../../decisions/tables.ts';
import { getFlowPolicy, listBatteries, toolCoverage } from '../../flow/service/read.ts';
import { agentRow, listWorkflows } from '../../permissions/service/grid.ts';
import { contentOf, listPolicies, policyVersionRows } from '../../policies/service/queries.ts';
import { listRules, ruleVersionRows } from '../../rules/service.ts';
import { draftOf } from '../../rules/store.ts';
import { listTools, settingsOf } from '../../tools/service/queries.ts';
import { yellRows } from '../../yells/service.ts';
import { defineTool } from './tool.ts';

const word = optional(identifier);
const paged = z.object({ after: word.describe('The `next` of the page before.') });
const searched = paged.extend({ search: word });

async function pageOf<T>(noun: string, page: Page<T>, show: (node: T) => unknown) {
  const { nodes, hasNextPage } = await page.slice();
  const last = nodes.at(-1);
  const next = hasNextPage && last ? page.cursorOf(last) : null;
  return { summary: `Read ${noun}: ${nodes.length}.`, result: { items: await Promise.all(nodes.map(show)), next } };
}

/** Long values are cut one by one, so that a single one cannot crowd out the rest of a page. */
const clipped = (value: unknown, max: number) => {
  const json = JSON.stringify(value ?? null);
  return json.length > max ? `${json.slice(0, max)} [cut off]` : value;
};

async function showDecision(ctx: Context, decision: Decision) {
  const { id, createdAt, agentId, sessionId, toolName, workflow, outcome, reasons } = decision;
  const args = clipped(await argumentsOf(ctx, decision), 2000);
  return { id, createdAt, agentId, sessionId, tool: toolName, arguments: args, workflow, outcome, reasons };
}

export const READING_TOOLS = [
  defineTool(
    'list_tools',
    "The agents' tools, each with its workflow (null if it has none) and how the flow policy covers it.",
    searched.extend({ serverId: word }),
    async (ctx, args) =>
      pageOf(
        'tools',
        await listTools(ctx, { ...args, first: 25 }),
        async ({ name, upstreamName, description, definition }) => {
          const [settings, flowCoverage] = await Promise.all([
            settingsOf(ctx, name),
            toolCoverage(ctx, { name, upstreamName }),
          ]);
          const parameters = clipped(definition?.inputSchema, 2000);
          return { name, description: clipped(description, 1000), parameters, ...settings, flowCoverage };
        },
      ),
  ),

  defineTool(
    'read_permissions',
    'The workflows, each with its default and its ceilings.',
    z.object({}),
    async (ctx) => {
      authorize(ctx.caller, 'permissions:read');
      const result = (await listWorkflows(ctx)).map(({ key, name, default: permission, ceilings }) => ({
        key,
        name,
        default: permission,
        ceilings: ceilings.map(({ permission, when }) => ({ permission, when })),
      }));
      return { summary: 'Read the permissions.', result };
    },
  ),

  defineTool('list_agents', 'The agents, each with its overrides of the defaults.', searched, async (ctx, args) =>
    pageOf('agents', listAgents(ctx, args), async (agent) => {
      const { tier, overrides } = (await agentRow(ctx, agent)).row;
      return {
        id: agent.id,
        handle: agent.handle,
        status: agent.status,
        tier,
        overrides: Object.fromEntries(overrides),
      };
    }),
  ),

  defineTool('list_rules', 'The rules.', searched, async (ctx, args) =>
    pageOf('rules', listRules(ctx, args), async ({ id, currentId }) => ({
      id,
      ...draftOf(await ruleVersionRows.get(ctx, currentId)),
    })),
  ),

  defineTool('list_policies', 'The written policies, which rules can enforce.', searched, async (ctx, args) =>
    pageOf('written policies', await listPolicies(ctx, { ...args, first: 10 }), async ({ id, currentId }) => {
      const version = await policyVersionRows.get(ctx, currentId);
      const { name, enforcement } = version;
      return { id, name, enforcement, content: clipped(await contentOf(ctx, version), 8000) };
    }),
  ),

  defineTool('read_flow_policy', "The flow policy's source and its stored tests.", z.object({}), async (ctx) => {
    const { active, enforced } = await getFlowPolicy(ctx);
    return { summary: 'Read the flow policy.', result: { enforced, source: active.source, tests: active.tests } };
  }),

  defineTool(
    'read_batteries',
    'The ready-made flow rules that a policy can include. With a name, the source of one.',
    z.object({ name: word }),
    async (ctx, { name: wanted }) => {
      const all = await listBatteries(ctx);
      const found = wanted ? all.find(({ name }) => name === wanted) : all.map(({ source: _, ...rest }) => rest);
      if (!found) throw notFound('battery', wanted ?? '');
      return { summary: wanted ? `Read the battery ${wanted}.` : 'Read the batteries.', result: found };
    },
  ),

  defineTool(
    'list_decisions',
    'Past calls with their outcomes, newest first.',
    paged.extend({
      tool: word,
      agentId: word,
      sessionId: word,
      outcome: optional(z.enum(['ALLOW', 'ASK', 'DENY', 'LIMITED', 'PAUSED'])),
    }),
    async (ctx, args) =>
      pageOf('decisions', await listDecisions(ctx, { ...args, first: 20 }), (found) => showDecision(ctx, found)),
  ),

  defineTool(
    'read_yell',
    "An agent's report that a refusal confused it, with that refusal.",
    z.object({ id: identifier }),
    async (ctx, { id }) => {
      const { message, decisionId } = await yellRows.get(ctx, id);
      const decision = await showDecision(ctx, await decisionRows.get(ctx, decisionId));
      return { summary: 'Read the yell.', result: { message, decision } };
    },
  ),
];
