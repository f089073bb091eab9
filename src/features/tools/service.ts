import { and, eq, isNotNull, isNull, not, or, type SQL, sql } from 'drizzle-orm';
import { z } from 'zod';
import type { Actor } from '../../auth/caller.ts';
import { differences } from '../../common/differences.ts';
import { ApiError, badInput, notFound } from '../../common/errors.ts';
import { distinct, indexBy, present } from '../../common/maps.ts';
import { TOOL_NAME } from '../../common/names.ts';
import { identifier, type Maybe, optional, remark, text, validate } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type ToolSettings, UNASSIGNED, type Workflows } from '../../engine/grid.ts';
import { offeredWorkflows } from '../../engine/offers.ts';
import { batched } from '../../service/batched.ts';
import { change } from '../../service/change.ts';
import { collection, containing, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { agentFacts } from '../../service/facts.ts';
import type { PageArgs } from '../../service/paging.ts';
import { requireAgent } from '../agents/store.ts';
import { MAIL_TOOLS } from '../mail/catalog.ts';
import { mailAssignments } from '../mail/tables.ts';
import { edit, toolEdit } from '../permissions/entries.ts';
import { readToolSettings, readWorkflows, requireWorkflow } from '../permissions/read.ts';
import { editGrid } from '../permissions/store.ts';
import { gridEntries } from '../permissions/tables.ts';
import { findServer } from '../upstreams/store.ts';
import type { Revision } from '../versions/store.ts';
import { definitionDiff, suggestWorkflow } from './definitions.ts';
import { accepted } from './mirror.ts';
import { addTool, named, requireTool } from './store.ts';
import { type Tool, tools } from './tables.ts';

const MAX_TOOLS_AT_ONCE = 1000;

/** Whether the tool's entry in the grid meets a condition. */
const setting = (condition: SQL) => sql`exists (
  select from ${gridEntries} as entry
  where entry.organization_id = ${tools.organizationId} and entry.agent_id = '' and entry.kind = 'TOOL'
    and entry.key = ${tools.name} and ${condition})`;

const inWorkflows = (keys: readonly string[]) => setting(among(sql`entry.value->>'workflow'`, keys));
const switchedOff = setting(sql`entry.value->>'enabled' = 'false'`);
const switchedOffForAnAgent = sql`exists (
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

const registrationSchema = z.object({
  tools: z.array(
    z.object({
      name: z.string().regex(TOOL_NAME, 'must be 1 to 256 visible characters with no spaces'),
      description: optional(text(20_000)),
      workflow: z.string(),
      recipientArguments: optional(z.array(identifier).max(20).transform(distinct)),
    }),
  ),
});

/** Checks tools to register, and gives each its entry in the grid. */
export function registrationEdits(
  args: { tools: readonly unknown[] },
  workflows: Workflows,
  settings: ReadonlyMap<string, ToolSettings>,
) {
  const given = validate(registrationSchema, args).tools;
  const names = given.map(({ name }) => name);
  return given.map(({ name, workflow, recipientArguments }, i) => {
    if (names.indexOf(name) < i) throw badInput(`tools.${i}.name`, `${name} is listed twice`);
    const current = settings.get(name) ?? UNASSIGNED;
    const declared = recipientArguments ?? current.recipientArguments;
    return edit('TOOL', name, {
      workflow: requireWorkflow(workflows, workflow, `tools.${i}.workflow`).key,
      recipientArguments: declared?.length ? declared : null,
      enabled: current.enabled,
    });
  });
}

/** Lists the tools that are new, and adopts those that were only discovered. */
export async function enlistTools(
  tx: Transaction,
  actor: Actor,
  given: readonly { name: string; description?: string | undefined }[],
) {
  const rows = await tx.db
    .select()
    .from(tools)
    .where(
      named(
        tx,
        given.map(({ name }) => name),
      ),
    );
  const known = indexBy(rows, ({ name }) => name);
  const updates: Promise<unknown>[] = [];
  const registered = given.map(({ name, description }) => {
    const tool = known.get(name);
    if (!tool) return addTool(tx, actor, { name, description: description ?? null, discovered: false });
    const changes = differences(tool, { description, discovered: false });
    if (!changes) return tool;
    tx.record({
      type: 'TOOL_UPDATED',
      actor,
      subjectId: tool.id,
      before: changes.before,
      after: { name, ...changes.after },
    });
    updates.push(
      tx.db
        .update(tools)
        .set(changes.after)
        .where(named(tx, [name])),
    );
    return { ...tool, ...changes.after };
  });
  await Promise.all(updates);
  return registered;
}

export async function registerTools(ctx: Context, args: Revision & { tools: readonly unknown[] }) {
  const { actor } = ctx.caller;
  const note = await remark(args.note, 'note');
  return change(ctx, 'permissions:update', async (tx) => {
    if (args.tools.length > MAX_TOOLS_AT_ONCE) {
      throw new ApiError('TOO_LARGE', `Register at most ${MAX_TOOLS_AT_ONCE} tools at a time.`, 'tools');
    }
    const given = validate(registrationSchema, args).tools;
    const names = given.map(({ name }) => name);
    const [workflows, settings] = await Promise.all([readWorkflows(tx), readToolSettings(tx, names)]);
    const edits = registrationEdits(args, workflows, settings);
    const registered = await enlistTools(tx, actor, given);
    await editGrid(tx, actor, edits, { ...args, note });
    return registered;
  });
}

/** Gives a server's unassigned tools their suggested workflows. Held ones wait for their review. */
export async function adoptMcpTools(
  ctx: Context,
  args: Revision & { serverId: string; names?: Maybe<readonly string[]> },
) {
  const { serverId, names } = args;
  const note = await remark(args.note, 'note');
  return change(ctx, 'permissions:update', async (tx) => {
    const { organizationId } = tx;
    if (!(await findServer(tx.db, { organizationId, id: serverId }))) throw notFound('MCP server', serverId);
    const rows = await tx.db
      .select()
      .from(tools)
      .where(and(names ? named(tx, names) : eq(tools.organizationId, organizationId), eq(tools.serverId, serverId)))
      .orderBy(tools.name);
    const found = new Set(rows.map(({ name }) => name));
    const stranger = names?.find((name) => !found.has(name));
    if (stranger !== undefined) throw notFound('tool of this server named', stranger);
    const [workflows, settings] = await Promise.all([readWorkflows(tx), readToolSettings(tx, [...found])]);
    const adopted = rows.filter(({ name, pending }) => !pending && !settings.get(name)?.workflow);
    const edits = adopted.map(({ name, definition }) => {
      const { key } = requireWorkflow(workflows, suggestWorkflow(present(definition)), 'serverId');
      return edit('TOOL', name, { ...(settings.get(name) ?? UNASSIGNED), workflow: key });
    });
    await editGrid(tx, ctx.caller.actor, edits, { ...args, note });
    for (const [i, { id, name }] of adopted.entries()) {
      tx.record({ type: 'TOOL_UPDATED', actor: ctx.caller.actor, subjectId: id, after: { name, ...edits[i]?.value } });
    }
    return adopted;
  });
}

/** Nobody has vouched for the new text, so no agent is shown it. */
export function pendingChangeOf({ caller }: Context, { definition, pending, pendingDigest }: Tool) {
  if (caller.agentId || !definition || !pending || !pendingDigest) return null;
  return { digest: pendingDigest, definition: pending, diff: () => definitionDiff(definition, pending) };
}

export const acceptToolChange = (ctx: Context, args: { tool: string; digest: string }) =>
  change(ctx, 'permissions:update', async (tx) => {
    const tool = await requireTool(tx, args.tool);
    const { id, name, definition, pending, pendingDigest: digest } = tool;
    if (!pending) return tool;
    if (digest !== args.digest) {
      throw new ApiError('CONFLICT', `This is not the change that ${name} is held for. Read its diff again.`, 'digest');
    }
    const changes = accepted(pending);
    await tx.db
      .update(tools)
      .set(changes)
      .where(named(tx, [name]));
    const [before, after] = [
      { name, definition },
      { name, definition: pending, digest },
    ];
    tx.record({ type: 'TOOL_CHANGE_ACCEPTED', actor: ctx.caller.actor, subjectId: id, before, after });
    return { ...tool, ...changes };
  });

async function organizationSwitch(tx: Transaction, name: string, enabled: boolean) {
  const settings = { ...((await readToolSettings(tx, [name])).get(name) ?? UNASSIGNED), enabled };
  return toolEdit(name, settings);
}

export async function setToolEnabled(
  ctx: Context,
  args: Revision & { tool: string; enabled: boolean; agentId?: Maybe<string> },
) {
  const { enabled, agentId } = args;
  const note = await remark(args.note, 'note');
  const mayEdit = enabled || ctx.caller.scopes.includes('permissions:update');
  return change(ctx, mayEdit ? 'permissions:update' : 'tools:disable', async (tx) => {
    const tool = await requireTool(tx, args.tool);
    const { name } = tool;
    const flip =
      typeof agentId === 'string'
        ? edit('SWITCH', name, enabled ? null : { enabled }, (await requireAgent(tx.db, ctx.caller, agentId)).id)
        : await organizationSwitch(tx, name, enabled);
    await editGrid(tx, ctx.caller.actor, [flip], { ...args, note });
    return tool;
  });
}

export function dismissTools(ctx: Context, names: Maybe<readonly string[]>) {
  return change(ctx, 'permissions:update', async (tx) => {
    // One that is switched off stays listed, or its switch could be neither seen nor turned back.
    const dismissed = await tx.db
      .delete(tools)
      .where(
        and(
          names ? named(tx, names) : eq(tools.organizationId, tx.organizationId),
          eq(tools.discovered, true),
          not(switchedOff),
          not(switchedOffForAnAgent),
        ),
      )
      .returning();
    for (const { id, name } of dismissed) {
      tx.record({ type: 'TOOL_DISMISSED', actor: ctx.caller.actor, subjectId: id, before: { name } });
    }
    return dismissed.map(({ id }) => id);
  });
}
