import { and, eq, isNull, ne } from 'drizzle-orm';
import { authorize } from '../../../auth/caller.ts';
import { groupBy } from '../../../common/maps.ts';
import type { FlowPolicy } from '../../../engine/flow/index.ts';
import { batched } from '../../../service/batched.ts';
import { collection } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import { readOrganization } from '../../organizations/store.ts';
import { sessions } from '../../sessions/tables.ts';
import { tools } from '../../tools/tables.ts';
import { lineDiff } from '../../versions/diff.ts';
import { missingOf, needsOf, summaryOf } from '../batteries.ts';
import { compileVersion, describeLack } from '../compiled.ts';
import { COVERAGES, coverageOf, type Named, type ToolCoverage, unnamed } from '../coverage.ts';
import { libraryOf, readSurroundings, type Surroundings } from '../draft.ts';
import { batteryPath } from '../shipped.ts';
import { activeVersion, type FlowContent } from '../store.ts';
import { type FlowPolicyVersion, flowPolicyErrors, flowPolicyVersions, type NamedSource } from '../tables.ts';

export const flowVersionRows = collection<FlowPolicyVersion>({
  noun: 'flow policy version',
  table: flowPolicyVersions,
  scope: 'flowPolicy:read',
  orderBy: 'number',
  newestFirst: true,
});

/** With no check of scopes, since it is also what a change answers with. */
export async function readFlowPolicy({ db, caller: { organizationId } }: Context) {
  const [active, { flowEnforced, internalDomains }, [refusal]] = await Promise.all([
    activeVersion({ db, organizationId }),
    readOrganization(db, organizationId),
    db.select().from(flowPolicyErrors).where(eq(flowPolicyErrors.organizationId, organizationId)),
  ]);
  const policy = compileVersion(active, internalDomains);
  return { active, policy, enforced: flowEnforced, error: refusal?.error ?? null };
}

/** What a change answers with, if it opened a pull request instead of saving. */
interface Opened {
  pullRequestUrl?: string | null;
}

export type FlowState = Awaited<ReturnType<typeof readFlowPolicy>> & Opened;

export async function getFlowPolicy(ctx: Context) {
  authorize(ctx.caller, 'flowPolicy:read');
  return readFlowPolicy(ctx);
}

export async function warningsOf(ctx: Context, policy: FlowPolicy, { batteries }: FlowContent) {
  const { credentials } = await readSurroundings(ctx.db, ctx.caller.organizationId);
  const withoutToken = policy.bindings
    .filter(({ tokenEnv, file }) => file === policy.files[0] && tokenEnv && !credentials.includes(tokenEnv))
    .map((binding) => ({ ...binding, reason: `No credential ${binding.tokenEnv} is stored, so this never answers.` }));
  return [
    ...[...policy.warnings, ...withoutToken].map(({ file, line, reason }) => `${file}:${line}: ${reason}`),
    ...batteries.filter(({ missing }) => missing.length > 0).map(describeLack),
  ];
}

const readTools = ({ db, caller }: Context) =>
  db
    .select({ name: tools.name, upstreamName: tools.upstreamName, serverId: tools.serverId })
    .from(tools)
    .where(eq(tools.organizationId, caller.organizationId))
    .orderBy(tools.name);

export const refusedTools = async (ctx: Context, policy: FlowPolicy) => unnamed(policy, await readTools(ctx));

const byCoverage = ({ policy, active }: FlowState, listed: readonly Named[]) =>
  groupBy(listed, (tool) => coverageOf(policy, active.batteries, tool));

export async function toolsWith(ctx: Context, wanted: ToolCoverage) {
  const groups = byCoverage(await getFlowPolicy(ctx), await readTools(ctx));
  return groups.get(wanted)?.map(({ name }) => name) ?? [];
}

function totalsOf(state: FlowState, listed: readonly Named[]) {
  const groups = byCoverage(state, listed);
  return COVERAGES.map((coverage) => ({ coverage, tools: groups.get(coverage)?.length ?? 0 }));
}

export const coverageTotals = async (ctx: Context, state: FlowState) => totalsOf(state, await readTools(ctx));

export const serverCoverage = batched(async (ctx, serverIds: readonly string[]) => {
  const state = await getFlowPolicy(ctx);
  const byServer = groupBy(await readTools(ctx), ({ serverId }) => serverId);
  return serverIds.map((id) => totalsOf(state, byServer.get(id) ?? []));
});

export const toolCoverage = batched(async (ctx, listed: readonly Named[]) => {
  const { policy, active } = await getFlowPolicy(ctx);
  return listed.map((tool) => coverageOf(policy, active.batteries, tool));
});

export const sessionsOnOlderVersions = async ({ db }: Context, { organizationId, id }: FlowPolicyVersion) =>
  db.$count(
    sessions,
    and(
      eq(sessions.organizationId, organizationId),
      isNull(sessions.endedAt),
      isNull(sessions.standingKeyId),
      ne(sessions.flowVersionId, id),
    ),
  );

/** Each file of a version that differs from the version before, under its name. The root comes first, with none. */
export async function flowDiff(ctx: Context, version: FlowPolicyVersion) {
  const filesOf = ({ source, batteries, tests }: FlowContent) =>
    new Map([
      ['', source],
      ...batteries.map((battery): [string, string] => [
        batteryPath(battery.name),
        battery.missing.length > 0 ? `# ${describeLack(battery)}\n${battery.source}` : battery.source,
      ]),
      ...tests.map((test): [string, string] => [`test ${test.name}`, test.source]),
    ]);
  const before = version.previousId ? filesOf(await flowVersionRows.get(ctx, version.previousId)) : undefined;
  const after = filesOf(version);
  return [...new Set([...after.keys(), ...(before?.keys() ?? [])])]
    .flatMap((name) => {
      const [old, fresh] = [before?.get(name), after.get(name)];
      if (old === fresh) return [];
      if (fresh === undefined) return [`- ${name}`];
      if (name === '') return [lineDiff(old, fresh)];
      return [`${old === undefined ? '+' : ' '} ${name}:`, lineDiff(old, fresh)];
    })
    .join('\n');
}

export function describeBattery(battery: NamedSource, around: Surroundings) {
  const included = around.active.batteries.find(({ name }) => name === battery.name);
  return {
    ...battery,
    summary: summaryOf(battery),
    shipped: !around.custom.some(({ name }) => name === battery.name),
    needs: needsOf(battery),
    missing: missingOf(battery, around),
    status: !included ? 'AVAILABLE' : included.missing.length > 0 ? 'NOT_ENFORCED' : 'ENFORCED',
  } as const;
}

export type Battery = ReturnType<typeof describeBattery> & Opened;

export async function listBatteries({ db, caller }: Context) {
  authorize(caller, 'flowPolicy:read');
  const around = await readSurroundings(db, caller.organizationId);
  return libraryOf(around)
    .map((battery) => describeBattery(battery, around))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
