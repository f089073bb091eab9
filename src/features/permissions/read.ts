import { and, eq, type SQL } from 'drizzle-orm';
import { badInput } from '../../common/errors.ts';
import { getOrCreate } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { type Condition, compileCondition } from '../../engine/conditions.ts';
import { DENY, type Row, type ToolSettings, type Workflow, type Workflows } from '../../engine/grid.ts';
import { BUILT_IN_WORKFLOWS, type Entry, emptyRow } from './entries.ts';
import { type gridChanges, gridEntries } from './tables.ts';

export type Filter = (table: typeof gridEntries | typeof gridChanges) => SQL | undefined;

/** An organization's grid as it is now, or with `past` as a version left it. */
export interface GridSource {
  db: Db;
  organizationId: string;
  past?: ((filter: Filter) => Promise<Entry[]>) | undefined;
}

export async function readEntries({ db, organizationId, past }: GridSource, filter: Filter) {
  if (past) return past(filter);
  const where = and(eq(gridEntries.organizationId, organizationId), filter(gridEntries));
  return (await db.select().from(gridEntries).where(where)) as Entry[];
}

function compiledOnUse(source: string): Condition {
  let compiled: Condition | undefined;
  return (scope) => {
    compiled ??= compileCondition(source);
    return compiled(scope);
  };
}

const WORKFLOW_KINDS = ['WORKFLOW', 'DEFAULT', 'CEILINGS'];

export const readWorkflows = async (source: GridSource) =>
  workflowsIn(await readEntries(source, (t) => and(eq(t.agentId, ''), among(t.kind, WORKFLOW_KINDS))));

/** The built-in workflows first, then the added ones by key. */
export function workflowsIn(all: readonly Entry[]): Workflows {
  const entries = all.filter(({ kind }) => WORKFLOW_KINDS.includes(kind));
  const keys = [...BUILT_IN_WORKFLOWS.keys(), ...entries.map(({ key }) => key).sort()];
  const workflows = new Map(
    keys.map((key): [string, Workflow] => [key, { key, name: key, default: DENY, ceilings: [] }]),
  );
  for (const { kind, key, value } of entries) {
    const workflow = workflows.get(key);
    if (!workflow) continue;
    if (kind === 'WORKFLOW') workflow.name = value.name;
    if (kind === 'DEFAULT') workflow.default = value;
    if (kind === 'CEILINGS') {
      workflow.ceilings = value.map(({ permission, when }) => ({
        workflow: key,
        permission,
        when,
        condition: when === null ? null : compiledOnUse(when),
      }));
    }
  }
  return workflows;
}

export function requireWorkflow(workflows: Workflows, key: string, field = 'workflow') {
  const workflow = workflows.get(key);
  if (!workflow) throw badInput(field, `${JSON.stringify(key)} is not one of ${[...workflows.keys()].join(', ')}`);
  return workflow;
}

/** Looks up the row of each of these agents. */
export const readRows = async (source: GridSource, agentIds: readonly string[]) =>
  rowsIn(await readEntries(source, (t) => among(t.agentId, agentIds)));

export function rowsIn(entries: readonly Entry[]) {
  const rows = new Map<string, Row>();
  for (const { kind, agentId, key, value } of entries) {
    const row = getOrCreate(rows, agentId, emptyRow);
    if (kind === 'TIER') row.tier = value.tier;
    if (kind === 'OVERRIDE') row.overrides.set(key, value);
    if (kind === 'SWITCH') row.toolsOff.add(key);
  }
  return (agentId: string) => rows.get(agentId) ?? emptyRow();
}

export async function readToolSettings(source: GridSource, names: readonly string[]) {
  const entries = await readEntries(source, (t) => and(eq(t.agentId, ''), eq(t.kind, 'TOOL'), among(t.key, names)));
  return toolsIn(entries);
}

export const toolsIn = (entries: readonly Entry[]) =>
  new Map(entries.flatMap(({ kind, key, value }): [string, ToolSettings][] => (kind === 'TOOL' ? [[key, value]] : [])));
