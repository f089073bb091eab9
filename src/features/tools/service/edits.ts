import { and, eq, not } from 'drizzle-orm';
import { z } from 'zod';
import type { Actor } from '../../../auth/caller.ts';
import { differences } from '../../../common/differences.ts';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { distinct, indexBy, present } from '../../../common/maps.ts';
import { TOOL_NAME } from '../../../common/names.ts';
import { identifier, type Maybe, optional, remark, text, validate } from '../../../common/validate.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { type ToolSettings, UNASSIGNED, type Workflows } from '../../../engine/grid.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { requireAgent } from '../../agents/store.ts';
import { edit, toolEdit } from '../../permissions/entries.ts';
import { readToolSettings, readWorkflows, requireWorkflow } from '../../permissions/read.ts';
import { editGrid } from '../../permissions/store.ts';
import { findServer } from '../../upstreams/store.ts';
import type { Revision } from '../../versions/store.ts';
import { suggestWorkflow } from '../definitions.ts';
import { accepted } from '../mirror.ts';
import { addTool, named, requireTool } from '../store.ts';
import { tools } from '../tables.ts';
import { switchedOff, switchedOffForAnAgent } from './queries.ts';

const MAX_TOOLS_AT_ONCE = 1000;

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
