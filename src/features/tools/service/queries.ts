import { and, eq, isNotNull, isNull, not, or, type SQL, sql } from 'drizzle-orm';
import { distinct } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { UNASSIGNED } from '../../../engine/grid.ts';
import { offeredWorkflows } from '../../../engine/offers.ts';
import { batched } from '../../../service/batched.ts';
import { collection, containing, matching, whether } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import { agentFacts } from '../../../service/facts.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { MAIL_TOOLS } from '../../mail/catalog.ts';
import { mailAssignments } from '../../mail/tables.ts';
import { readToolSettings } from '../../permissions/read.ts';
import { gridEntries } from '../../permissions/tables.ts';
import { definitionDiff } from '../definitions.ts';
import { type Tool, tools } from '../tables.ts';

/** Whether the tool's entry in the grid meets a condition. */
const setting = (condition: SQL) => sql`exists (
  select from ${gridEntries} as entry
  where entry.organization_id = ${tools.organizationId} and entry.agent_id = '' and entry.kind = 'TOOL'
    and entry.key = ${tools.name} and ${condition})`;

const inWorkflows = (keys: readonly string[]) => setting(among(sql`entry.value->>'workflow'`, keys));
export const switchedOff = setting(sql`entry.value->>'enabled' = 'false'`);
export const switchedOffForAnAgent = sql`exists (
  select from ${gridEntries} as entry
  where entry.organization_id = ${tools.organizationId} and entry.kind = 'SWITCH' and entry.key = ${tools.name})`;

const held = isNotNull(tools.pendingDigest);
const notWithdrawn = or(isNull(tools.upstreamName), isNotNull(tools.serverId));

const definition = { noun: 'tool', table: tools, scope: 'permissions:read', orderBy: 'name' } as const;

const allTools = collection<Tool>({ ...definition, own: () => undefined });
const toolByName = allTools.by('name');

const hasMailAccount = batched(async ({ db, caller }, agentIds: readonly string[]) => {
  const { organizationId, agentId } = mailAssignments;
  const rows = await db
    .select({ agentId })
    .from(mailAssignments)
    .where(and(eq(organizationId, caller.organizationId), among(agentId, agentIds)));
  const assigned = new Set(rows.map((row) => row.agentId));
  return agentIds.map((id) => assigned.has(id));
});

async function offeredTo(ctx: Context, agentId: string) {
  const [{ facts, agent }, hasAccount] = await Promise.all([agentFacts(ctx, agentId), hasMailAccount(ctx, agentId)]);
  const keys = offeredWorkflows(facts, agent, Date.now());
  return and(
    inWorkflows(keys),
    hasAccount ? undefined : not(among(tools.name, Object.keys(MAIL_TOOLS))),
    not(switchedOff),
    not(held),
    notWithdrawn,
    not(among(tools.name, [...agent.row.toolsOff])),
  );
}

/** An agent is not told of tools that only other agents have called. */
const shown = ({ caller }: Context, tool: Tool | null) => (caller.agentId && tool?.discovered ? null : tool);

export const findTool = async (ctx: Context, id: string) => shown(ctx, await allTools.find(ctx, id));

export const findToolByName = async (ctx: Context, name: string) => shown(ctx, await toolByName(ctx, name));

export const listOfferedTools = async (ctx: Context, agentId: string, args: PageArgs) =>
  allTools.page(ctx, args, await offeredTo(ctx, agentId));

interface ToolFilter {
  workflow?: Maybe<string>;
  assigned?: Maybe<boolean>;
  enabled?: Maybe<boolean>;
  search?: Maybe<string>;
  names?: Maybe<readonly string[]>;
  serverId?: Maybe<string>;
  held?: Maybe<boolean>;
}

export async function listTools(ctx: Context, args: PageArgs & ToolFilter) {
  const { agentId } = ctx.caller;
  return allTools.page(
    ctx,
    args,
    agentId ? await offeredTo(ctx, agentId) : undefined,
    args.workflow ? inWorkflows([args.workflow]) : undefined,
    whether(args.assigned, setting(sql`entry.value->>'workflow' is not null`)),
    whether(args.enabled, not(switchedOff)),
    args.names ? among(tools.name, args.names) : undefined,
    matching(tools.serverId, args.serverId),
    whether(args.held, held),
    containing(args.search, tools.name, tools.description),
  );
}

export const settingsOf = batched(async ({ db, caller }, names: readonly string[]) => {
  const settings = await readToolSettings({ db, organizationId: caller.organizationId }, distinct(names));
  return names.map((name) => settings.get(name) ?? UNASSIGNED);
});

/** Nobody has vouched for the new text, so no agent is shown it. */
export function pendingChangeOf({ caller }: Context, { definition, pending, pendingDigest }: Tool) {
  if (caller.agentId || !definition || !pending || !pendingDigest) return null;
  return { digest: pendingDigest, definition: pending, diff: () => definitionDiff(definition, pending) };
}
