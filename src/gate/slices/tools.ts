import { and, eq, sql } from 'drizzle-orm';
import { among } from '../../db/columns.ts';
import { UNASSIGNED } from '../../engine/grid.ts';
import { readToolSettings } from '../../features/permissions/read.ts';
import { tools } from '../../features/tools/tables.ts';
import { lacking, type Slice } from '../memory.ts';

export const toolsSlice: Slice = {
  forget(memory, { type, before, after }) {
    if (type !== 'TOOL_ADDED' && type !== 'TOOL_UPDATED' && type !== 'TOOL_DISMISSED') return;
    memory.tools.delete(((after ?? before) as { name: string }).name);
    memory.current.delete('discoveredTools');
  },

  async load(db, memory, needs) {
    const { organizationId } = memory;
    const here = eq(tools.organizationId, organizationId);
    const names = lacking(needs, 'tool', memory.tools);
    if (names.length > 0) {
      const [settings, rows] = await Promise.all([
        readToolSettings({ db, organizationId }, names),
        db
          .select({ name: tools.name })
          .from(tools)
          .where(and(here, among(tools.name, names))),
      ]);
      const listed = new Set(rows.map(({ name }) => name));
      for (const name of names)
        memory.tools.set(name, { ...(settings.get(name) ?? UNASSIGNED), listed: listed.has(name) });
    }
    if (!memory.current.has('discoveredTools') && needs.some(({ tool }) => tool && !memory.tools.get(tool)?.listed)) {
      memory.discoveredTools = await db.$count(tools, and(here, sql`${tools.discovered}`));
      memory.current.add('discoveredTools');
    }
  },
};
