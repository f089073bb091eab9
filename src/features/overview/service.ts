import { count, eq } from 'drizzle-orm';
import { authorize } from '../../auth/caller.ts';
import { onboardingStatus } from '../../engine/onboarding.ts';
import type { Context } from '../../service/context.ts';
import { agents } from '../agents/tables.ts';
import { readCohorts } from '../onboarding/cohorts.ts';
import { readPolicies } from '../policies/read.ts';

/** How many there are of each kind. */
export type Counts = (kind?: string) => number;

function countsOf(groups: readonly { kinds: readonly string[]; size: number }[]): Counts {
  return (kind) => groups.reduce((sum, { kinds, size }) => (!kind || kinds.includes(kind) ? sum + size : sum), 0);
}

export async function countPolicies({ db, caller }: Context) {
  authorize(caller, 'policies:read');
  const policies = await readPolicies(db, caller.organizationId);
  return countsOf(policies.map(({ enforcement, category }) => ({ kinds: [enforcement, category], size: 1 })));
}

export async function countOnboardings({ db, caller }: Context) {
  authorize(caller, 'policies:read');
  const { organizationId } = caller;
  const policies = await readPolicies(db, organizationId);
  const cohorts = await readCohorts({ db, organizationId }, policies);
  return countsOf(
    cohorts.map(({ agentId, progress, size }) => ({ kinds: [onboardingStatus(policies, agentId, progress)], size })),
  );
}

export async function countAgents({ db, caller }: Context) {
  authorize(caller, 'agents:read');
  const groups = await db
    .select({ status: agents.status, size: count() })
    .from(agents)
    .where(eq(agents.organizationId, caller.organizationId))
    .groupBy(agents.status);
  return countsOf(groups.map(({ status, size }) => ({ kinds: [status], size })));
}
