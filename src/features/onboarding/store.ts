import { and, desc, eq, lte, max } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { sha256 } from '../../common/hash.ts';
import { groupBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { events } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type PolicyFacts, type Progress, unacknowledged } from '../../engine/onboarding.ts';
import { rememberPolicies } from '../memories/store.ts';
import type { FullPolicyVersion } from '../policies/tables.ts';
import { type Acknowledgement, acknowledgements, onboardings } from './tables.ts';

/** Returns the progress as it is stored. */
export async function saveProgress(
  tx: Transaction,
  policies: readonly PolicyFacts[],
  agentId: string,
  { acknowledged, completed }: NonNullable<Progress>,
) {
  const progress = {
    acknowledged,
    completed: completed || unacknowledged(policies, agentId, { acknowledged, completed }).length === 0,
    digest: sha256(JSON.stringify(Object.entries(acknowledged).sort())).slice(0, 24),
  };
  await tx.db
    .insert(onboardings)
    .values({ ...progress, organizationId: tx.organizationId, agentId })
    .onConflictDoUpdate({ target: [onboardings.organizationId, onboardings.agentId], set: progress });
  return progress;
}

/** Puts the acknowledgements on record and the texts into the agent's memory. Returns what they add to its progress. */
export async function acknowledge(
  tx: Transaction,
  actor: Actor,
  agentId: string,
  versions: readonly FullPolicyVersion[],
  forcedReason: string | null,
) {
  const { organizationId, now } = tx;
  for (const { id, subject: policyId, number, wording } of versions) {
    const after = { policyId, version: number, forcedReason };
    const { sequence } = tx.record({ type: 'POLICY_ACKNOWLEDGED', actor, subjectId: id, agentId, after });
    tx.append(acknowledgements, {
      organizationId,
      agentId,
      sequence,
      policyId,
      versionId: id,
      wording,
      actor,
      forcedReason,
      createdAt: now,
    });
  }
  await rememberPolicies(tx, actor, agentId, versions);
  return Object.fromEntries(versions.map(({ subject, wording }) => [subject, wording]));
}

/** Each agent's latest acknowledgement of each policy since its onboarding was last begun afresh. */
export async function readAcknowledgements(db: Db, organizationId: string, agentIds: readonly string[], asOf?: Date) {
  const within = (table: typeof events | typeof acknowledgements) =>
    and(eq(table.organizationId, organizationId), among(table.agentId, agentIds), asOf && lte(table.createdAt, asOf));
  const { agentId, policyId, sequence } = acknowledgements;
  const [latest, restarts] = await Promise.all([
    db
      .selectDistinctOn([agentId, policyId])
      .from(acknowledgements)
      .where(within(acknowledgements))
      .orderBy(agentId, policyId, desc(sequence)),
    db
      .select({ agentId: events.agentId, sequence: max(events.sequence) })
      .from(events)
      .where(and(within(events), eq(events.type, 'ONBOARDING_REINITIATED')))
      .groupBy(events.agentId),
  ]);
  const restartedAt = new Map(restarts.map((restart) => [restart.agentId, restart.sequence]));
  const standing = latest.filter((row) => row.sequence > (restartedAt.get(row.agentId) ?? 0));
  const byAgent = groupBy(standing, (row) => row.agentId);
  return (id: string): Acknowledgement[] => byAgent.get(id) ?? [];
}
