import { eq } from 'drizzle-orm';
import { ApiError } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { type Maybe, remark, validate, wholeNumber } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId, refuseRetired, requireAgent } from '../agents/store.ts';
import { requireTool } from '../tools/store.ts';
import { inForce, revokeGrants } from './store.ts';
import { type Grant, grants } from './tables.ts';

const DEFAULT_SECONDS = 3600;
const MAX_SECONDS = 30 * 86_400;

export const grantRows = collection<Grant>({
  noun: 'grant',
  table: grants,
  scope: 'approvals:read',
  own: (agentId) => eq(grants.agentId, agentId),
  orderBy: 'id',
  newestFirst: true,
});

export async function listGrants(ctx: Context, args: PageArgs & { agentId?: Maybe<string>; active?: Maybe<boolean> }) {
  const agentId = await optionalAgentId(ctx.db, ctx.caller, args.agentId);
  return grantRows.page(ctx, args, matching(grants.agentId, agentId), whether(args.active, inForce(new Date())));
}

export async function createGrant(
  ctx: Context,
  input: { agentId: string; tool: string; seconds?: Maybe<number>; reason?: Maybe<string> },
) {
  const { actor, organizationId } = ctx.caller;
  const reason = await remark(input.reason, 'reason');
  return change(ctx, 'grants:create', async (tx) => {
    const seconds = validate(wholeNumber(1, MAX_SECONDS), input.seconds ?? DEFAULT_SECONDS, 'seconds');
    const agent = refuseRetired(await requireAgent(tx.db, ctx.caller, input.agentId));
    if (agent.status === 'KILLED')
      throw new ApiError('CONFLICT', `The agent ${agent.handle} was killed; restart it first.`);
    const { name } = await requireTool(tx, input.tool);
    const after = { toolName: name, reason, expiresAt: new Date(tx.now.getTime() + seconds * 1000) };
    const grant: Grant = {
      ...after,
      organizationId,
      id: newId('Grant'),
      agentId: agent.id,
      createdBy: actor,
      createdAt: tx.now,
      revokedAt: null,
    };
    tx.append(grants, grant);
    tx.record({ type: 'GRANT_CREATED', actor, subjectId: grant.id, agentId: agent.id, after });
    return grant;
  });
}

export const revokeGrant = (ctx: Context, id: string) =>
  change(ctx, 'grants:revoke', async (tx) => {
    await revokeGrants(tx, ctx.caller.actor, eq(grants.id, id));
    return grantRows.getIn(tx, id);
  });
