import { and, eq, or, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { EventType } from '../../db/event-types.ts';
import type { Transaction } from '../../db/transaction.ts';
import { gridEntries } from '../permissions/tables.ts';
import { changeDigest, sameDefinition, summaryOf } from './definitions.ts';
import { addTool, named } from './store.ts';
import { type Definition, type Tool, tools } from './tables.ts';

const inGrid = sql`exists (
  select from ${gridEntries} as entry
  where entry.organization_id = ${tools.organizationId} and entry.kind in ('TOOL', 'SWITCH') and entry.key = ${tools.name})`;

/** A tool's columns, once this definition is the one that agents get. */
export const accepted = (definition: Definition) => ({
  definition,
  upstreamName: definition.name,
  description: summaryOf(definition),
  pending: null,
  pendingDigest: null,
});

/** What a listing changes about a known tool. */
function follow(tool: Tool, serverId: string, listed: Definition): [EventType, Partial<Tool>] | undefined {
  if (!tool.definition) return ['TOOL_UPDATED', { ...accepted(listed), serverId, discovered: false }];
  const pendingDigest = sameDefinition(tool.definition, listed) ? null : changeDigest(tool.definition, listed);
  if (pendingDigest === tool.pendingDigest && serverId === tool.serverId) return undefined;
  return [
    pendingDigest ? 'TOOL_HELD' : 'TOOL_UPDATED',
    { serverId, pendingDigest, pending: pendingDigest ? listed : null },
  ];
}

/** Brings a server's tools in line with what it lists, by exposed name. Returns whether anything changed. */
export async function mirrorTools(
  tx: Transaction,
  actor: Actor,
  serverId: string,
  listed: ReadonlyMap<string, Definition>,
) {
  const recorded = tx.events.length;
  const here = eq(tools.organizationId, tx.organizationId);
  const rows = await tx.db
    .select()
    .from(tools)
    .where(and(here, or(eq(tools.serverId, serverId), among(tools.name, [...listed.keys()]))));
  const known = indexBy(rows, ({ name }) => name);

  const updates: Promise<unknown>[] = [];
  for (const [name, definition] of listed) {
    const tool = known.get(name);
    if (!tool)
      addTool(
        tx,
        actor,
        { name, description: summaryOf(definition), discovered: false },
        { ...accepted(definition), serverId },
      );
    const [type, changes] = (tool && follow(tool, serverId, definition)) ?? [];
    if (!tool || !type || !changes) continue;
    updates.push(
      tx.db
        .update(tools)
        .set(changes)
        .where(named(tx, [name])),
    );
    tx.record({ type, actor, subjectId: tool.id, after: { name, serverId, digest: changes.pendingDigest } });
  }
  await Promise.all(updates);

  const gone = rows.filter(({ name }) => !listed.has(name));
  if (gone.length > 0) {
    const theirs = named(
      tx,
      gone.map(({ name }) => name),
    );
    // One that the grid names keeps its definition, or it could come back changed with its workflow intact.
    await tx.db.delete(tools).where(and(theirs, sql`not ${inGrid}`));
    await tx.db.update(tools).set({ serverId: null, pending: null, pendingDigest: null }).where(theirs);
    for (const { id, name } of gone)
      tx.record({ type: 'TOOL_WITHDRAWN', actor, subjectId: id, before: { name, serverId } });
  }
  return tx.events.length > recorded;
}
