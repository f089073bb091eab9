import { and, eq } from 'drizzle-orm';
import { among } from '../../db/columns.ts';
import { agents } from '../../features/agents/tables.ts';
import { interventions } from '../../features/interventions/tables.ts';
import { onboardings } from '../../features/onboarding/tables.ts';
import { readRows } from '../../features/permissions/read.ts';
import { lacking, type Slice } from '../memory.ts';

export const agentsSlice: Slice = {
  forget(memory, { type, agentId }) {
    if (agentId && (type === 'INTERVENTION' || type === 'AGENT_UPDATED' || type === 'AGENT_RETIRED')) {
      memory.agents.delete(agentId);
    }
  },

  async load(db, memory, needs) {
    const { organizationId } = memory;
    const ids = lacking(needs, 'agentId', memory.agents);
    if (ids.length === 0) return;
    const [found, rowOf] = await Promise.all([
      db
        .select({ agent: agents, intervention: interventions, progress: onboardings })
        .from(agents)
        .leftJoin(
          interventions,
          and(eq(interventions.organizationId, organizationId), eq(interventions.id, agents.interventionId)),
        )
        .leftJoin(onboardings, and(eq(onboardings.organizationId, organizationId), eq(onboardings.agentId, agents.id)))
        .where(and(eq(agents.organizationId, organizationId), among(agents.id, ids))),
      readRows({ db, organizationId }, ids),
    ]);
    for (const { agent, intervention, progress } of found) {
      const { id, handle, status, trialUntil } = agent;
      memory.agents.set(id, { id, handle, status, intervention, trialUntil, progress, row: rowOf(id) });
    }
  },
};
