import { and, eq, isNotNull, isNull, lt, or } from 'drizzle-orm';
import { callingAgent } from '../../../auth/caller.ts';
import { inPeriod } from '../../../db/logs.ts';
import type { Context } from '../../../service/context.ts';
import { decisions, results } from '../../decisions/tables.ts';
import type { Intervention } from '../../interventions/tables.ts';
import { confirmStop } from '../../receipts/service.ts';

const LOOKBACK_MS = 3_600_000;

/** The agent may have calls on other nodes, or in a harness, so the log is asked. The last node to finish confirms. */
export async function confirmIfIdle(ctx: Context, stop: Intervention) {
  const { organizationId } = stop;
  // The gateway sends no requestId. A harness that reports UNKNOWN may still be running the tool.
  const goesOn = and(eq(results.status, 'UNKNOWN'), isNotNull(decisions.requestId));
  const [unfinished] = await ctx.db
    .select({ id: decisions.id })
    .from(decisions)
    .leftJoin(results, and(eq(results.organizationId, organizationId), eq(results.decisionId, decisions.id)))
    .where(
      and(
        eq(decisions.organizationId, organizationId),
        eq(decisions.agentId, callingAgent(ctx.caller)),
        eq(decisions.outcome, 'ALLOW'),
        inPeriod(decisions, organizationId, { since: new Date(stop.createdAt.getTime() - LOOKBACK_MS) }),
        lt(decisions.eventSequence, stop.sequence),
        or(isNull(results.sequence), goesOn),
      ),
    )
    .limit(1);
  if (!unfinished) await confirmStop(ctx, stop.id);
}
