import { and, eq, lte, sql } from 'drizzle-orm';
import type { PgUpdateSetSource } from 'drizzle-orm/pg-core';
import type { Db } from '../../db/database.ts';
import type { Vault } from '../credentials/vault.ts';
import { githubSyncs, type Sync } from './tables.ts';

/** Longer than a policy's tests may take. Each step of a round renews it. */
const LEASE_SECONDS = 120;

export const NOW = sql`now()`;
export const ofOrganization = (organizationId: string) => eq(githubSyncs.organizationId, organizationId);
const ofConnection = ({ organizationId, id }: Sync) => and(ofOrganization(organizationId), eq(githubSyncs.id, id));

export async function findSync(db: Db, organizationId: string) {
  const [sync] = await db.select().from(githubSyncs).where(ofOrganization(organizationId));
  return sync;
}

export const secretsOf = (vault: Vault, sync: Sync): { privateKey: string; webhookSecret: string } =>
  JSON.parse(vault.open(sync.organizationId, sync.id, sync.sealed));

// What follows changes the progress of a sync and no policy, so it needs no lock on the organization.

type Progress = PgUpdateSetSource<typeof githubSyncs>;

export const updateSync = async (db: Db, sync: Sync, set: Progress) =>
  db.update(githubSyncs).set(set).where(ofConnection(sync));

const leaseEnd = sql`now() + make_interval(secs => ${LEASE_SECONDS})`;
const isFree = lte(sql`coalesce(greatest(${githubSyncs.leasedUntil}, ${githubSyncs.limitedUntil}), now())`, NOW);

export const dueSyncs = (db: Db) =>
  db
    .select({ organizationId: githubSyncs.organizationId })
    .from(githubSyncs)
    .where(and(isFree, lte(githubSyncs.dueAt, NOW)))
    .orderBy(githubSyncs.dueAt);

/** The next poll is set here, so a webhook that arrives during the round brings on another. */
export async function claim(db: Db, organizationId: string, { early = false } = {}) {
  const [sync] = await db
    .update(githubSyncs)
    .set({
      round: sql`${githubSyncs.round} + 1`,
      leasedUntil: leaseEnd,
      dueAt: sql`now() + make_interval(secs => ${githubSyncs.pollSeconds})`,
    })
    .where(and(ofOrganization(organizationId), isFree, early ? undefined : lte(githubSyncs.dueAt, NOW)))
    .returning();
  return sync;
}

/** Saves a round's progress and renews its lease. Throws if the lease has passed on, or sync was switched off. */
export async function advance(db: Db, sync: Sync, set: Progress) {
  const [saved] = await db
    .update(githubSyncs)
    .set({ leasedUntil: leaseEnd, ...set })
    .where(and(ofConnection(sync), eq(githubSyncs.round, sync.round)))
    .returning();
  if (!saved) throw new LeaseLost();
  return saved;
}

export class LeaseLost extends Error {}
