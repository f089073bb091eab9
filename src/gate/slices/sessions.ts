import { and, eq } from 'drizzle-orm';
import { among } from '../../db/columns.ts';
import { interventionIn } from '../../features/interventions/store.ts';
import { sessions } from '../../features/sessions/tables.ts';
import { lacking, type Slice } from '../memory.ts';

export const sessionsSlice: Slice = {
  forget(memory, event) {
    if (event.type === 'SESSION_ENDED' || event.type === 'SESSION_FLOW_CHANGED')
      memory.sessions.delete(event.subjectId);
    if (event.type === 'AGENT_RETIRED' || interventionIn(event)?.action === 'KILL') {
      for (const [id, { agentId }] of memory.sessions) if (agentId === event.agentId) memory.sessions.delete(id);
    }
  },

  async load(db, memory, needs) {
    const ids = lacking(needs, 'sessionId', memory.sessions);
    if (ids.length === 0) return;
    const rows = await db
      .select()
      .from(sessions)
      .where(and(eq(sessions.organizationId, memory.organizationId), among(sessions.id, ids)));
    for (const { id, agentId, endedAt, flowVersionId, standingKeyId } of rows)
      memory.sessions.set(id, { agentId, ended: endedAt !== null, standing: standingKeyId !== null, flowVersionId });
  },
};
