import { and, asc, desc, eq, lte } from 'drizzle-orm';
import { authorize } from '../../../auth/caller.ts';
import { notFound } from '../../../common/errors.ts';
import { distinct, groupBy, indexBy, present } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { type Cell, cellOf, type Row, type Workflow, type Workflows } from '../../../engine/grid.ts';
import { agentsUnder } from '../../../service/agents.ts';
import { batched } from '../../../service/batched.ts';
import { collection, containing, matching, together } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import { mapPage, type PageArgs, pageOfList } from '../../../service/paging.ts';
import { type Agent, agents } from '../../agents/tables.ts';
import { type Version, versions } from '../../versions/tables.ts';
import { describeChanges, type Edit, type Entry, GRID } from '../entries.ts';
import { type Filter, type GridSource, readEntries, readRows, readWorkflows } from '../read.ts';
import { type GridChange, gridChanges } from '../tables.ts';

/** A version's number, or undefined for the grid as it is now. */
type At = number | undefined;

export interface PlacedCell extends Cell {
  id: string;
  workflow: PlacedWorkflow;
}

export interface PlacedWorkflow extends Workflow {
  id: string;
}

export interface AgentRow {
  agent: Agent;
  row: Row;
  cells: PlacedCell[];
}

export const gridVersionRows = collection<Version>({
  noun: 'version',
  table: versions,
  only: eq(versions.subject, GRID),
  scope: 'permissions:read',
  orderBy: 'number',
  newestFirst: true,
});

const gridAgents = agentsUnder('permissions:read');

/** Each entry's last change up to a version. A list of versions shares one statement. */
const readPast = batched(async ({ db, caller }, reads: readonly { version: number; filter: Filter }[]) => {
  const { organizationId, agentId, kind, key, after } = gridChanges;
  const latest = await together<(typeof reads)[number], Edit>(reads, ({ version, filter }, part) =>
    db
      .selectDistinctOn([agentId, kind, key], { agentId, kind, key, value: after, part })
      .from(gridChanges)
      .where(and(eq(organizationId, caller.organizationId), lte(gridChanges.version, version), filter(gridChanges)))
      .orderBy(agentId, kind, key, desc(gridChanges.version))
      .$dynamic(),
  );
  return latest.map((edits) => edits.filter(({ value }) => value !== null) as Entry[]);
});

const sourceOf = (ctx: Context, version: At): GridSource => ({
  db: ctx.db,
  organizationId: ctx.caller.organizationId,
  past: version === undefined ? undefined : (filter) => readPast(ctx, { version, filter }),
});

/** An old version's objects have ids of their own, so that a client's cache does not mistake them for today's. */
const placeId = (owner: string, key: string, at: At) => `${owner}:${key}${at === undefined ? '' : `@${at}`}`;

/** Reads each of the distinct versions asked for once. */
const perVersion = <K extends { at: At }, V>(read: (ctx: Context, at: At, keys: K[]) => Promise<(key: K) => V>) =>
  batched(async (ctx, keys: readonly K[]) => {
    const groups = [...groupBy(keys, ({ at }) => at)];
    const lookups = new Map(
      await Promise.all(groups.map(async ([at, own]) => [at, await read(ctx, at, own)] as const)),
    );
    return keys.map((key) => present(lookups.get(key.at))(key));
  });

const place = ({ caller }: Context, workflows: Workflows, at: At) =>
  [...workflows.values()].map(
    (workflow): PlacedWorkflow => ({ ...workflow, id: placeId(caller.organizationId, workflow.key, at) }),
  );

const loadWorkflows = perVersion(async (ctx, at) => {
  const workflows = place(ctx, await readWorkflows(sourceOf(ctx, at)), at);
  return () => workflows;
});

export const listWorkflows = (ctx: Context, at?: number) => loadWorkflows(ctx, { at });

export const findWorkflow = async (ctx: Context, key: string | null) =>
  key === null ? null : ((await listWorkflows(ctx)).find((workflow) => workflow.key === key) ?? null);

const loadRow = perVersion<{ at: At; agent: Agent }, AgentRow>(async (ctx, at, keys) => {
  const ids = keys.map(({ agent }) => agent.id);
  const [rowOf, workflows] = await Promise.all([readRows(sourceOf(ctx, at), ids), listWorkflows(ctx, at)]);
  return ({ agent }) => {
    const row = rowOf(agent.id);
    const cells = workflows.map((workflow) => ({
      ...cellOf(row, workflow),
      id: placeId(agent.id, workflow.key, at),
      workflow,
    }));
    return { agent, row, cells };
  };
});

export function agentRow(ctx: Context, agent: Agent) {
  if (ctx.caller.agentId !== agent.id) authorize(ctx.caller, 'permissions:read');
  return loadRow(ctx, { at: undefined, agent });
}

export async function gridVersion(ctx: Context, number: Maybe<number>) {
  const { nodes } = await gridVersionRows.page(ctx, { first: 1 }, matching(versions.number, number)).slice();
  if (!nodes[0]) throw notFound('version', String(number));
  return nodes[0];
}

export function rowsAt(ctx: Context, { number }: Version, args: PageArgs & { search?: Maybe<string> }) {
  const page = gridAgents.page(
    ctx,
    args,
    lte(agents.firstGridVersion, number),
    containing(args.search, agents.handle, agents.name),
  );
  return mapPage(page, (agent) => loadRow(ctx, { at: number, agent }));
}

export type ToolEntry = Extract<Entry, { kind: 'TOOL' }>;

export const toolsAt = (ctx: Context, { number }: Version, args: PageArgs) =>
  pageOfList(
    args,
    async () =>
      (await readEntries(sourceOf(ctx, number), (t) => and(eq(t.agentId, ''), eq(t.kind, 'TOOL')))) as ToolEntry[],
    ({ key }) => key,
  );

export const changesOf = batched(async ({ db, caller }, numbers: readonly number[]): Promise<GridChange[][]> => {
  const rows = await db
    .select()
    .from(gridChanges)
    .where(and(eq(gridChanges.organizationId, caller.organizationId), among(gridChanges.version, distinct(numbers))))
    .orderBy(asc(gridChanges.agentId), asc(gridChanges.kind), asc(gridChanges.key));
  const byVersion = groupBy(rows, ({ version }) => version);
  return numbers.map((number) => byVersion.get(number) ?? []);
});

export async function gridDiff(ctx: Context, { number }: Version) {
  const changes = await changesOf(ctx, number);
  const ids = distinct(changes.flatMap(({ agentId }) => agentId || []));
  const named = indexBy(await Promise.all(ids.map((id) => gridAgents.get(ctx, id))), ({ id }) => id);
  return describeChanges(changes, (id) => named.get(id)?.handle);
}
