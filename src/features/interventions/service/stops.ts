import { eq, isNull, or, sql } from 'drizzle-orm';
import { type Maybe, remark } from '../../../common/validate.ts';
import { inPeriod, type Period } from '../../../db/logs.ts';
import { change } from '../../../service/change.ts';
import { collection, matching, whether } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { optionalAgentId, requireAgent } from '../../agents/store.ts';
import { type AgentAction, intervene, interventionIn, setPauseAll } from '../store.ts';
import { type Action, alerts, type Intervention, interventions, type Severity } from '../tables.ts';

export const interventionRows = collection<Intervention>({
  noun: 'intervention',
  table: interventions,
  scope: 'interventions:read',
  own: (agentId) => or(eq(interventions.agentId, agentId), isNull(interventions.agentId)),
  orderBy: 'sequence',
  newestFirst: true,
});

interface Filter extends Period {
  agentId?: Maybe<string>;
  ruleId?: Maybe<string>;
  openAlerts?: Maybe<boolean>;
  action?: Maybe<Action>;
  severity?: Maybe<Severity>;
}

export async function listInterventions(ctx: Context, args: PageArgs & Filter) {
  return interventionRows.page(
    ctx,
    args,
    matching(interventions.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
    matching(interventions.ruleId, args.ruleId),
    whether(
      args.openAlerts,
      sql`${interventions.id} in (select ${alerts.id} from ${alerts}
        where ${alerts.organizationId} = ${ctx.caller.organizationId} and ${alerts.acknowledgedAt} is null)`,
    ),
    matching(interventions.action, args.action),
    matching(interventions.severity, args.severity),
    inPeriod(interventions, ctx.caller.organizationId, args),
  );
}

export async function followInterventions(ctx: Context, args: { after?: Maybe<string>; agentId?: Maybe<string> }) {
  interventionRows.visible(ctx);
  const only = await optionalAgentId(ctx.db, ctx.caller, args.agentId);
  const log = await ctx.streams.events.follow(ctx, args.after, only ?? ctx.caller.agentId);
  return log.select((event) => (!only || event.agentId === only) && interventionIn(event));
}

export async function interveneOn(
  ctx: Context,
  action: AgentAction,
  args: { agentId: string; reason?: Maybe<string> },
) {
  const cause = { actor: ctx.caller.actor, reason: await remark(args.reason, 'reason') };
  return change(ctx, 'agents:stop', async (tx) =>
    intervene(tx, await requireAgent(tx.db, ctx.caller, args.agentId), action, cause),
  );
}

export async function switchAll(ctx: Context, paused: boolean, reason: Maybe<string>) {
  const cause = { actor: ctx.caller.actor, reason: await remark(reason, 'reason') };
  return change(ctx, 'agents:stop', (tx) => setPauseAll(tx, paused, cause));
}
