import { eq } from 'drizzle-orm';
import { badInput } from '../../../common/errors.ts';
import { UNASSIGNED } from '../../../engine/grid.ts';
import type { Context } from '../../../service/context.ts';
import { requireAgent } from '../../agents/store.ts';
import {
  cellEdits,
  changesBy,
  describeChanges,
  type Edit,
  edit,
  tierEdits,
  toolEdit,
  withEdits,
} from '../../permissions/entries.ts';
import { readEntries, requireWorkflow, rowsIn, toolsIn, workflowsIn } from '../../permissions/read.ts';
import { cleanCeiling, cleanPermission, MAX_CEILINGS, newWorkflowEdits } from '../../permissions/service/edits.ts';
import { registrationEdits } from '../../tools/service/edits.ts';
import { requireTool } from '../../tools/store.ts';
import type { Draft } from '../draft.ts';

/** Runs one step of a plan. Its fault is noted under `path`, and the other steps go on. */
export type Attempt = (path: string, step: () => Promise<unknown>) => Promise<void>;

/** Turns a draft's grid part into edits. Each item sees the grid as those before it leave it. */
export async function planGrid({ db, caller }: Context, grid: NonNullable<Draft['grid']>, attempt: Attempt) {
  const reader = { db, organizationId: caller.organizationId };
  const entries = await readEntries(reader, (t) => eq(t.agentId, ''));
  const handles = new Map<string, string>();
  const edits: Edit[] = [];
  const edited = () => withEdits(entries, edits);
  const workflows = () => workflowsIn(edited());

  async function agentOf(reference: string) {
    const { id, handle } = await requireAgent(db, caller, reference);
    if (!handles.has(id)) entries.push(...(await readEntries(reader, (t) => eq(t.agentId, id))));
    handles.set(id, handle);
    return { id, row: rowsIn(edited())(id) };
  }

  async function each<K extends keyof typeof grid>(
    part: K,
    plan: (item: NonNullable<(typeof grid)[K]>[number]) => Edit[] | Promise<Edit[]>,
  ) {
    for (const [i, item] of (grid[part] ?? []).entries()) {
      await attempt(`grid.${part}.${i}`, async () => edits.push(...(await plan(item))));
    }
  }

  const ceilingsOf = (workflow: string) =>
    requireWorkflow(workflows(), workflow).ceilings.map(({ permission, when }) => ({ permission, when }));

  await each('workflows', (given) => newWorkflowEdits(workflows(), given));
  await each('defaults', ({ workflow, permission }) => [
    edit('DEFAULT', requireWorkflow(workflows(), workflow).key, cleanPermission(permission)),
  ]);
  await each('tiers', async ({ agent, tier }) => {
    const { id, row } = await agentOf(agent);
    return tierEdits(id, row, tier, workflows().keys());
  });
  await each('cells', async ({ agent, workflow, permission }) => {
    const { id, row } = await agentOf(agent);
    const { key } = requireWorkflow(workflows(), workflow);
    return cellEdits(id, row, key, permission ? cleanPermission(permission) : null, workflows().keys());
  });
  await each('removeCeilings', ({ workflow, when }) => {
    const all = ceilingsOf(workflow);
    const kept = all.filter((ceiling) => ceiling.when !== (when?.trim() || null));
    if (kept.length === all.length) throw badInput('when', `${workflow} has no ceiling with this condition`);
    return [edit('CEILINGS', workflow, kept.length > 0 ? kept : null)];
  });
  await each('addCeilings', (given) => {
    if ([...workflows().values()].flatMap(({ ceilings }) => ceilings).length >= MAX_CEILINGS) {
      throw badInput('ceiling', `there can be ${MAX_CEILINGS} ceilings`);
    }
    return [edit('CEILINGS', given.workflow, [...ceilingsOf(given.workflow), cleanCeiling(given, 'ceiling')])];
  });
  await attempt('grid', async () =>
    edits.push(...registrationEdits({ tools: grid.tools ?? [] }, workflows(), toolsIn(edited()))),
  );
  await each('switches', async ({ tool, enabled, agent }) => {
    const { name } = grid.tools?.find((added) => added.name === tool) ?? (await requireTool(reader, tool));
    if (agent) return [edit('SWITCH', name, enabled ? null : { enabled }, (await agentOf(agent)).id)];
    return [toolEdit(name, { ...(toolsIn(edited()).get(name) ?? UNASSIGNED), enabled })];
  });

  return { edits, diff: describeChanges(changesBy(edits, entries), (id) => handles.get(id)) };
}
