import { and, desc, eq, getTableColumns, lte, type SQLWrapper, sql } from 'drizzle-orm';
import type { SelectedFields } from 'drizzle-orm/pg-core';
import type { Db } from '../../db/database.ts';
import { type FullPolicyVersion, type PolicyVersion, policies, policyVersions } from './tables.ts';

const { content: _content, ...policyVersionColumns } = getTableColumns(policyVersions);
const { searchable: _searchable, ...policyColumns } = getTableColumns(policies);

export { policyColumns, policyVersionColumns };

export const applyingTo = (table: typeof policies | typeof policyVersions, agentId: string | SQLWrapper) =>
  sql`(${table.appliesTo} = '["*"]' or strpos(${table.appliesTo}, ${agentId}) > 0)`;

export const inForceFor = (agentId: string | SQLWrapper) =>
  and(eq(policies.archived, false), applyingTo(policies, agentId));

const inForce = (db: Db, organizationId: string, columns: SelectedFields) =>
  db
    .select(columns)
    .from(policies)
    .innerJoin(
      policyVersions,
      and(eq(policyVersions.organizationId, organizationId), eq(policyVersions.id, policies.currentId)),
    )
    .where(and(eq(policies.organizationId, organizationId), eq(policies.archived, false)))
    .orderBy(policies.rank);

/** The policies in force, highest priority first. */
export const readPolicies = async (db: Db, organizationId: string) =>
  (await inForce(db, organizationId, policyVersionColumns)) as PolicyVersion[];

export const readPolicyTexts = async (db: Db, organizationId: string) =>
  (await inForce(db, organizationId, getTableColumns(policyVersions))) as FullPolicyVersion[];

/** The same as they were at a moment. */
export async function readPoliciesAsOf(db: Db, organizationId: string, moment: Date): Promise<PolicyVersion[]> {
  const latest = await db
    .selectDistinctOn([policyVersions.subject], policyVersionColumns)
    .from(policyVersions)
    .where(and(eq(policyVersions.organizationId, organizationId), lte(policyVersions.createdAt, moment)))
    .orderBy(policyVersions.subject, desc(policyVersions.number));
  return latest.filter(({ archived }) => !archived).sort((a, b) => a.priority - b.priority);
}
