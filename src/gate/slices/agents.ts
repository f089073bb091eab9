import { and, eq } from 'drizzle-orm';
import { among } from '../../db/columns.ts';
import { agents } from '../../features/agents/tables.ts';
import { interventionIn, STATUS_AFTER } from '../../features/interventions/store.ts';
import { interventions } from '../../features/interventions/tables.ts';
import { onboardings } from '../../features/onboarding/tables.ts';
import { readRows } from '../../features/permissions/read.ts';
import { lacking, type Slice } from '../memory.ts';

export const agentsSlice: Slice = {
  forget(memory, event) {
    const { type, agentId } = event;
    const action = interventionIn(event)?.action;
    if (agentId && ((action && STATUS_AFTER[action]) || type === 'AGENT_UPDATED' || type === 'AGENT_RETIRED')) {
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
      memory.agents.set(id, {
        id,
        handle,
        status,
        intervention,
        epoch: agent.interventionId ?? '',
        trialUntil,
        progress,
        row: rowOf(id),
      });
    }
  },
};
