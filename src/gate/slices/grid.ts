import { present } from '../../common/maps.ts';
import { GRID } from '../../features/permissions/entries.ts';
import { readWorkflows } from '../../features/permissions/read.ts';
import { gridChangesIn, gridHistory } from '../../features/permissions/store.ts';
import type { Slice } from '../memory.ts';

export const gridSlice: Slice = {
  forget(memory, event) {
    for (const { agentId, kind, key } of gridChangesIn(event)) {
      memory.current.delete('gridVersion');
      if (agentId) memory.agents.delete(agentId);
      else if (kind === 'TOOL') memory.tools.delete(key);
      else memory.current.delete('workflows');
    }
  },

  async load(db, memory) {
    const { organizationId, current } = memory;
    if (!current.has('workflows')) memory.workflows = await readWorkflows({ db, organizationId });
    if (!current.has('gridVersion'))
      memory.gridVersion = present(await gridHistory.latest({ db, organizationId }, GRID)).number;
    current.add('workflows').add('gridVersion');
  },
};
