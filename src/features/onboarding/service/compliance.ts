import { and, countDistinct, desc, eq, isNotNull, lte, sql } from 'drizzle-orm';
import { distinct, groupBy } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { events } from '../../../db/tables.ts';
import { applies } from '../../../engine/onboarding.ts';
import { agentsUnder } from '../../../service/agents.ts';
import { batched } from '../../../service/batched.ts';
import { matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import { mapPage, type PageArgs } from '../../../service/paging.ts';
import { optionalAgentId } from '../../agents/store.ts';
import { type Agent, agents } from '../../agents/tables.ts';
import { interventions } from '../../interventions/tables.ts';
import { readPolicies, readPoliciesAsOf } from '../../policies/read.ts';
import type { PolicyVersion } from '../../policies/tables.ts';
import { readAcknowledgements } from '../store.ts';
import type { Acknowledgement } from '../tables.ts';

/** Where one agent stands towards one policy. */
export interface Standing {
  agentId: string;
  version: PolicyVersion;
  /** Its latest, which may be of an earlier wording. */
  acknowledgement: Acknowledgement | null;
  outstanding: boolean;
}

/** How often the rules that enforce one policy fired on one agent. */
export interface Violations {
  policyId: string;
  count: number;
}

export interface AgentCompliance {
  agent: Agent;
  standings: Standing[];
  violations(): Promise<Violations[]>;
}

/** Left without a moment, it reads the present. */
const standingsAt = (asOf?: Date) =>
  batched(async ({ db, caller: { organizationId } }, agentIds: readonly string[]) => {
    const [policies, acknowledgementsOf] = await Promise.all([
      asOf ? readPoliciesAsOf(db, organizationId, asOf) : readPolicies(db, organizationId),
      readAcknowledgements(db, organizationId, distinct(agentIds), asOf),
    ]);
    return agentIds.map((agentId) =>
      policies
        .filter((version) => applies(version, agentId))
        .map((version): Standing => {
          const acknowledgement =
            acknowledgementsOf(agentId).find(({ policyId }) => policyId === version.subject) ?? null;
          const outstanding = version.enforcement !== 'INFORMATIONAL' && acknowledgement?.wording !== version.wording;
          return { agentId, version, acknowledgement, outstanding };
        }),
    );
  });

export const currentStandings = standingsAt();

/** Several rules of one policy can fire on one call, which is one violation. */
const violationsAt = (asOf?: Date) =>
  batched(async ({ db, caller }, agentIds: readonly string[]) => {
    const { organizationId, agentId, policyId, decisionId, createdAt } = interventions;
    const calls = countDistinct(decisionId);
    const rows = await db
      .select({ agentId, policyId: sql<string>`${policyId}`, count: calls })
      .from(interventions)
      .where(
        and(
          eq(organizationId, caller.organizationId),
          among(agentId, distinct(agentIds)),
          isNotNull(policyId),
          asOf && lte(createdAt, asOf),
        ),
      )
      .groupBy(agentId, policyId)
      .orderBy(desc(calls), policyId);
    const byAgent = groupBy(rows, (row) => row.agentId);
    return agentIds.map((id): Violations[] => byAgent.get(id) ?? []);
  });

export const isForced = ({ version, outstanding, acknowledgement }: Standing) =>
  version.enforcement !== 'INFORMATIONAL' && !outstanding && Boolean(acknowledgement?.forcedReason);

export async function complianceReport(ctx: Context, args: PageArgs & { asOf?: Maybe<Date>; agentId?: Maybe<string> }) {
  const { db, caller } = ctx;
  const asOf = args.asOf ?? undefined;
  const retiredByThen = sql`exists (select from ${events} where ${and(
    eq(events.organizationId, caller.organizationId),
    eq(events.subjectId, agents.id),
    eq(events.type, 'AGENT_RETIRED'),
    asOf && lte(events.createdAt, asOf),
  )})`;
  const page = agentsUnder('policies:read', true).page(
    ctx,
    args,
    matching(agents.id, await optionalAgentId(db, caller, args.agentId)),
    asOf && lte(agents.createdAt, asOf),
    sql`(${agents.status} <> 'RETIRED' or not ${retiredByThen})`,
  );
  const standingsOf = standingsAt(asOf);
  const violationsOf = violationsAt(asOf);
  return mapPage(
    page,
    async (agent): Promise<AgentCompliance> => ({
      agent,
      standings: await standingsOf(ctx, agent.id),
      violations: () => violationsOf(ctx, agent.id),
    }),
  );
}
