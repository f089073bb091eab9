import { callingAgent } from '../../../auth/caller.ts';
import { present } from '../../../common/maps.ts';
import type { Event } from '../../../db/tables.ts';
import { offeredWorkflows } from '../../../engine/offers.ts';
import { readFacts } from '../../../gate/slices/index.ts';
import type { Context } from '../../../service/context.ts';
import type { ToolSource } from '../../../service/served-tool.ts';
import { mailTools } from '../../mail/service/tools.ts';
import { ownTools } from './own-tools.ts';

/** Where two have a tool of one name, the earlier serves it. */
const sourcesOf = (ctx: Context): ToolSource[] => [ownTools, mailTools, ctx.upstreams];

export async function findTool(ctx: Context, name: string) {
  for (const source of sourcesOf(ctx)) {
    const tool = await source.find(ctx, name);
    if (tool) return tool;
  }
  return undefined;
}

/** Leaves out what is switched off, unassigned or denied. What passes, such as a pause or a budget, hides nothing. */
export async function listTools(ctx: Context) {
  const agentId = callingAgent(ctx.caller);
  const served = (await Promise.all(sourcesOf(ctx).map((source) => source.list(ctx)))).flat();
  const needs = [{ agentId }, ...served.map(({ definition }) => ({ tool: definition.name }))];
  const facts = await readFacts(ctx.db, ctx.caller.organizationId, needs);
  const agent = present(facts.agents.get(agentId));
  const workflows = new Set<string | null>(offeredWorkflows(facts, agent, Date.now()));
  const passed = new Set(agent.row.toolsOff);
  return served.flatMap(({ definition }) => {
    const { enabled, workflow } = present(facts.tools.get(definition.name));
    if (!enabled || !workflows.has(workflow) || passed.has(definition.name)) return [];
    passed.add(definition.name);
    return [definition];
  });
}

export const mayChangeTools = ({ type }: Event) =>
  /^(TOOL_|MCP_SERVER_|MAIL_ACCOUNT_ASSIGNED|PERMISSIONS_CHANGED|AGENT_UPDATED)/.test(type);
