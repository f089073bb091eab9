import { and, eq, sql } from 'drizzle-orm';
import { indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import { UNASSIGNED } from '../../engine/grid.ts';
import { readToolSettings } from '../../features/permissions/read.ts';
import { tools } from '../../features/tools/tables.ts';
import { lacking, type Slice } from '../memory.ts';

export const toolsSlice: Slice = {
  forget(memory, { type, before, after }) {
    if (!type.startsWith('TOOL_')) return;
    memory.tools.delete(((after ?? before) as { name: string }).name);
    memory.current.delete('discoveredTools');
  },

  async load(db, memory, needs) {
    const { organizationId } = memory;
    const here = () => eq(tools.organizationId, organizationId);
    const names = lacking(needs, 'tool', memory.tools);
    if (names.length > 0) {
      const [settings, rows] = await Promise.all([
        readToolSettings({ db, organizationId }, names),
        db
          .select({ name: tools.name, upstreamName: tools.upstreamName, pendingDigest: tools.pendingDigest })
          .from(tools)
          .where(and(here(), among(tools.name, names))),
      ]);
      const listed = indexBy(rows, ({ name }) => name);
      for (const name of names) {
        const row = listed.get(name);
        const facts = { listed: Boolean(row), held: Boolean(row?.pendingDigest), upstreamName: row?.upstreamName };
        memory.tools.set(name, { ...(settings.get(name) ?? UNASSIGNED), ...facts });
      }
    }
    if (!memory.current.has('discoveredTools') && needs.some(({ tool }) => tool && !memory.tools.get(tool)?.listed)) {
      memory.discoveredTools = await db.$count(tools, and(here(), sql`${tools.discovered}`));
      memory.current.add('discoveredTools');
    }
  },
};
