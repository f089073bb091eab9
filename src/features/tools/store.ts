import type { Actor } from '../../auth/caller.ts';
import { newId } from '../../common/ids.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Tool, tools } from './tables.ts';

export const TOOL_NAME = /^[^\s\p{C}]{1,256}$/u;

export function addTool(tx: Transaction, actor: Actor, facts: Pick<Tool, 'name' | 'description' | 'discovered'>) {
  const tool: Tool = { ...facts, organizationId: tx.organizationId, id: newId('Tool'), createdAt: tx.now };
  tx.append(tools, tool);
  tx.record({ type: 'TOOL_ADDED', actor, subjectId: tool.id, after: facts });
  return tool;
}
