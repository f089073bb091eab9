import { and, desc, eq, or } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { notFound } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { among } from '../../db/columns.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Tool, tools } from './tables.ts';

const NO_UPSTREAM = { serverId: null, upstreamName: null, definition: null, pending: null, pendingDigest: null };

export function addTool(
  tx: Transaction,
  actor: Actor,
  facts: Pick<Tool, 'name' | 'description' | 'discovered'>,
  upstream: Pick<Tool, keyof typeof NO_UPSTREAM> = NO_UPSTREAM,
) {
  const tool: Tool = { ...upstream, ...facts, organizationId: tx.organizationId, id: newId('Tool'), createdAt: tx.now };
  tx.append(tools, tool);
  tx.record({ type: 'TOOL_ADDED', actor, subjectId: tool.id, after: facts });
  return tool;
}

export const named = (tx: Pick<Transaction, 'organizationId'>, names: readonly string[]) =>
  and(eq(tools.organizationId, tx.organizationId), among(tools.name, names));

/** By its id, else by its name: an agent can list a tool under any name, but cannot choose an id. */
export async function requireTool(tx: Pick<Transaction, 'db' | 'organizationId'>, reference: string) {
  const [tool] = await tx.db
    .select()
    .from(tools)
    .where(and(eq(tools.organizationId, tx.organizationId), or(eq(tools.id, reference), eq(tools.name, reference))))
    .orderBy(desc(eq(tools.id, reference)));
  if (!tool) throw notFound('tool', reference);
  return tool;
}
