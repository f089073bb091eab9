import { and, count, eq, ne, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { distinct, indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { onboardingStatus, type PolicyFacts, type Progress } from '../../engine/onboarding.ts';
import { agents } from '../agents/tables.ts';
import { readPolicies } from '../policies/read.ts';
import { onboardings } from './tables.ts';

interface Reader {
  db: Db;
  organizationId: string;
}

/** Agents that stand alike towards every policy. One of them speaks for all. */
export interface Cohort {
  key: string;
  size: number;
  agentId: string;
  progress: Progress;
}

const ownRow = and(eq(onboardings.organizationId, agents.organizationId), eq(onboardings.agentId, agents.id));
export const serving = ne(agents.status, 'RETIRED');

/** Hashes the list once. `among` can walk it for each row, and so can a join, which "is true" rules out. */
const oneOf = (value: SQLWrapper, values: readonly string[]) =>
  sql`(${value} in (select unnest(${sql.param(values)}::text[]))) is true`;

/** An agent that a policy names is a cohort of its own. */
function cohortKey(policies: readonly PolicyFacts[]) {
  const named = oneOf(agents.id, distinct(policies.flatMap(({ appliesTo }) => appliesTo)));
  return sql<string>`case when ${named} then ${agents.id}
    else coalesce(${onboardings.digest} || ${onboardings.completed}::text, '') end`;
}

/** A fleet has few cohorts, so questions about all its agents need the engine only a few times. */
export async function readCohorts({ db, organizationId }: Reader, policies: readonly PolicyFacts[], only?: SQL) {
  const groups = await db
    .select({ key: cohortKey(policies), size: count(), agentId: sql<string>`min(${agents.id})` })
    .from(agents)
    .leftJoin(onboardings, ownRow)
    .where(and(eq(agents.organizationId, organizationId), serving, only))
    .groupBy(sql`1`);
  const speakers = among(
    onboardings.agentId,
    groups.map(({ agentId }) => agentId),
  );
  const rows = await db
    .select()
    .from(onboardings)
    .where(and(eq(onboardings.organizationId, organizationId), speakers));
  const progress = indexBy(rows, ({ agentId }) => agentId);
  return groups.map((group): Cohort => ({ ...group, progress: progress.get(group.agentId) ?? null }));
}

const inCohorts = (policies: readonly PolicyFacts[], cohorts: readonly Cohort[]) =>
  oneOf(
    cohortKey(policies),
    cohorts.map(({ key }) => key),
  );

/** The condition on the agents table for those that are not retired and pass the test. */
export async function agentsWhere(
  reader: Reader,
  policies: readonly PolicyFacts[],
  test: (cohort: Cohort) => boolean,
  only?: SQL,
) {
  const chosen = (await readCohorts(reader, policies, only)).filter(test);
  // Otherwise the page and its count would each walk the whole fleet to find nobody.
  if (chosen.length === 0) return sql`false`;
  return and(
    serving,
    sql`exists (select from (select) as one left join ${onboardings} on ${ownRow} where ${inCohorts(policies, chosen)})`,
  );
}

/**
 * An agent whose last pending policy has just been withdrawn has completed without a write
 * of its own, and that must be on record for the next obligation to count as a renewal.
 */
export async function settleCompletions(tx: Transaction) {
  const policies = await readPolicies(tx.db, tx.organizationId);
  const unfinished = await readCohorts(tx, policies, eq(onboardings.completed, false));
  const done = unfinished.filter(
    ({ agentId, progress }) => onboardingStatus(policies, agentId, progress) === 'COMPLETED',
  );
  if (done.length === 0) return;
  await tx.db
    .update(onboardings)
    .set({ completed: true })
    .from(agents)
    .where(and(eq(onboardings.organizationId, tx.organizationId), ownRow, inCohorts(policies, done)));
}
