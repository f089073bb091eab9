import { revokedAmong } from '../../features/keys/store.ts';
import { lacking, type Slice } from '../memory.ts';

export const keysSlice: Slice = {
  forget(memory, { type, subjectId }) {
    if (type === 'API_KEY_REVOKED') memory.revokedKeys.delete(subjectId);
  },

  async load(db, memory, needs) {
    const ids = lacking(needs, 'keyId', memory.revokedKeys);
    if (ids.length === 0) return;
    const revoked = await revokedAmong(db, memory.organizationId, ids);
    for (const id of ids) memory.revokedKeys.set(id, revoked.has(id));
  },
};
