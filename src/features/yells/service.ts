import { eq, isNotNull, isNull } from 'drizzle-orm';
import { callingAgent } from '../../auth/caller.ts';
import { badInput } from '../../common/errors.ts';
import { type Maybe, remark } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection, matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { refuseStopped } from '../../service/facts.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId } from '../agents/store.ts';
import { decisionColumns } from '../decisions/store.ts';
import { type Decision, decisions } from '../decisions/tables.ts';
import { addYell, markYell } from './store.ts';
import { type Yell, yells } from './tables.ts';

export const yellRows = collection<Yell>({
  noun: 'yell',
  table: yells,
  scope: 'diagnostics:read',
  own: (agentId) => eq(yells.agentId, agentId),
  orderBy: 'id',
  newestFirst: true,
});

const ownDecisions = collection<Decision>({
  noun: 'decision',
  table: decisions,
  columns: decisionColumns,
  scope: 'agent:act',
  own: (agentId) => eq(decisions.agentId, agentId),
  orderBy: 'sequence',
  hasLogIds: true,
});

const IN_STATUS = { UNRESOLVED: isNull(yells.resolvedAt), RESOLVED: isNotNull(yells.resolvedAt), ALL: undefined };

export type YellFilter = keyof typeof IN_STATUS;

export async function listYells(
  ctx: Context,
  args: PageArgs & { agentId?: Maybe<string>; status?: Maybe<YellFilter> },
) {
  const agentId = await optionalAgentId(ctx.db, ctx.caller, args.agentId);
  return yellRows.page(ctx, args, matching(yells.agentId, agentId), IN_STATUS[args.status ?? 'UNRESOLVED']);
}

export async function yell(ctx: Context, input: { decisionId: string; message: string }) {
  const agentId = callingAgent(ctx.caller);
  const message = await remark(input.message, 'message');
  if (!message) throw badInput('message', 'must not be empty');
  const decision = await ownDecisions.get(ctx, input.decisionId);
  return change(ctx, 'agent:act', async (tx) => {
    await refuseStopped(tx, agentId);
    return addYell(tx, ctx.caller.actor, decision, message);
  });
}

export async function setResolved(ctx: Context, id: string, resolved: boolean, given?: Maybe<string>) {
  const comment = await remark(given, 'comment');
  return change(ctx, 'diagnostics:update', async (tx) =>
    markYell(tx, ctx.caller.actor, await yellRows.getIn(tx, id), resolved, comment),
  );
}
