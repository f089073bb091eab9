import { readPolicies } from '../../features/policies/read.ts';
import type { Slice } from '../memory.ts';

export const policiesSlice: Slice = {
  forget(memory, { type, agentId }) {
    if (type === 'POLICY_CREATED' || type === 'POLICY_CHANGED') memory.current.delete('policies');
    if (agentId && (type === 'POLICY_ACKNOWLEDGED' || type.startsWith('ONBOARDING_'))) memory.agents.delete(agentId);
  },

  async load(db, memory) {
    if (memory.current.has('policies')) return;
    memory.policies = await readPolicies(db, memory.organizationId);
    memory.current.add('policies');
  },
};
