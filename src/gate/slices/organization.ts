import { readPauseAll } from '../../features/interventions/store.ts';
import { readOrganization } from '../../features/organizations/store.ts';
import type { Slice } from '../memory.ts';

export const organizationSlice: Slice = {
  forget(memory, { type, agentId }) {
    if (type === 'ORGANIZATION_UPDATED' || (type === 'INTERVENTION' && !agentId)) memory.current.delete('organization');
  },

  async load(db, memory) {
    if (memory.current.has('organization')) return;
    const [organization, lastPauseAll] = await Promise.all([
      readOrganization(db, memory.organizationId),
      readPauseAll(db, memory.organizationId),
    ]);
    memory.internalDomains = organization.internalDomains;
    memory.settings = organization;
    memory.lastPauseAll = lastPauseAll;
    memory.current.add('organization');
  },
};
