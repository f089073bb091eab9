import { and, eq, getTableColumns, isNull, or, type SQLWrapper, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { newId } from '../../common/ids.ts';
import { among } from '../../db/columns.ts';
import { searchable } from '../../db/search.ts';
import type { Transaction } from '../../db/transaction.ts';
import { inForceFor } from '../policies/read.ts';
import { type FullPolicyVersion, policies } from '../policies/tables.ts';
import { IMPORTANCES, memories } from './tables.ts';

/** Halves with each half-life since the memory was last confirmed. The exponent is capped, or it could underflow. */
export function confidenceNow(organizationId: string | SQLWrapper) {
  const halfLife = sql`(select memory_half_life_seconds from organizations where organizations.id = ${organizationId})`;
  const halvings = sql`least(greatest(date_part('epoch', now() - ${memories.confirmedAt}), 0) / ${halfLife}, 50)`;
  return sql<number>`case when ${memories.importance} = 'CRITICAL' then ${memories.baseConfidence}
    else ${memories.baseConfidence} * power(0.5::float8, ${halvings}) end`;
}

export const importanceRank = sql<number>`array_position(${sql.raw(`array['${IMPORTANCES.join("','")}']`)}, ${memories.importance})`;

const { searchable: _, ...stored } = getTableColumns(memories);

export const memoryColumns = {
  ...stored,
  confidence: sql<number>`round((${confidenceNow(memories.organizationId)})::numeric, 4)::float8`.as('confidence'),
};

export const isExpired = sql`${memories.expiresAt} <= now()`;

/** Neither an expired memory, nor the text of a policy that no longer applies, is ever returned. */
export const isLive = sql`${and(
  or(isNull(memories.expiresAt), sql`not ${isExpired}`),
  or(
    isNull(memories.policyId),
    sql`(select ${inForceFor(memories.agentId)} from ${policies}
      where ${and(eq(policies.organizationId, memories.organizationId), eq(policies.id, memories.policyId))})`,
  ),
)}`;

export const ofAgent = (organizationId: string, agentId: string) =>
  and(eq(memories.organizationId, organizationId), eq(memories.agentId, agentId));

export async function forgetPolicies(tx: Transaction, agentId: string, policyIds?: readonly string[]) {
  const which = policyIds ? among(memories.policyId, policyIds) : eq(memories.source, 'POLICY');
  await tx.db.delete(memories).where(and(ofAgent(tx.organizationId, agentId), which));
}

/** Each replaces the wording that the agent had acknowledged before. */
export async function rememberPolicies(
  tx: Transaction,
  author: Actor,
  agentId: string,
  versions: readonly FullPolicyVersion[],
) {
  await forgetPolicies(
    tx,
    agentId,
    versions.map(({ subject }) => subject),
  );
  for (const { id, subject, name, content } of versions) {
    tx.append(memories, {
      organizationId: tx.organizationId,
      id: newId('Memory'),
      agentId,
      category: 'ORG_KNOWLEDGE',
      importance: 'CRITICAL',
      source: 'POLICY',
      baseConfidence: 1,
      confirmedAt: tx.now,
      expiresAt: null,
      policyId: subject,
      policyVersionId: id,
      createdAt: tx.now,
      author,
      searchable: searchable(`${name} ${content}`),
      content,
    });
  }
}
