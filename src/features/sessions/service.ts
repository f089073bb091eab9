import { and, desc, eq, isNull } from 'drizzle-orm';
import { callingAgent } from '../../auth/caller.ts';
import { ApiError, notFound } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import { identifier, type Maybe, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { refuseStopped } from '../../service/facts.ts';
import type { PageArgs } from '../../service/paging.ts';
import { cancelApprovals } from '../approvals/store.ts';
import { approvals } from '../approvals/tables.ts';
import { copyLabel, resetLabel } from '../flow-sessions/relabel.ts';
import { endSessions, openSession } from './store.ts';
import { type Session, sessions } from './tables.ts';

export const sessionRows = collection<Session>({
  noun: 'session',
  table: sessions,
  scope: 'agents:read',
  own: (agentId) => eq(sessions.agentId, agentId),
  orderBy: 'id',
  newestFirst: true,
});

export const listSessions = (ctx: Context, agentId: string | undefined, args: PageArgs & { open?: Maybe<boolean> }) =>
  sessionRows.page(ctx, args, matching(sessions.agentId, agentId), whether(args.open, isNull(sessions.endedAt)));

export function startSession(ctx: Context, given: Maybe<string>) {
  const agentId = callingAgent(ctx.caller);
  const externalId = validate(identifier.nullish(), given, 'externalId') ?? null;
  return change(ctx, 'agent:act', async (tx) => {
    if (externalId) {
      const [known] = await tx.db
        .select()
        .from(sessions)
        .where(and(sessionRows.visible(ctx), eq(sessions.externalId, externalId)));
      if (known) return known;
    }
    await refuseStopped(tx, agentId);
    return openSession(tx, ctx.caller, { externalId, standingKeyId: null });
  });
}

/** The key's standing session. One that has ended gets a successor with its label, unless the agent may not run. */
export function standingSession(ctx: Context) {
  const agentId = callingAgent(ctx.caller);
  const standingKeyId = present(ctx.caller.keyId);
  return change(ctx, 'agent:act', async (tx) => {
    const [latest] = await tx.db
      .select()
      .from(sessions)
      .where(and(sessionRows.visible(ctx), eq(sessions.standingKeyId, standingKeyId)))
      // Ids from different nodes may be out of order, and only the open one has no end.
      .orderBy(desc(sessions.endedAt), desc(sessions.id))
      .limit(1);
    if (latest && !latest.endedAt) return latest;
    try {
      await refuseStopped(tx, agentId);
    } catch (error) {
      // The gate refuses the call too, and logs it.
      if (latest && error instanceof ApiError) return latest;
      throw error;
    }
    const session = await openSession(tx, ctx.caller, { externalId: null, standingKeyId });
    if (latest) {
      await tx.flush();
      await copyLabel(tx, ctx.caller.actor, session.id, latest.id);
    }
    return session;
  });
}

export function endSession(ctx: Context, id: string) {
  const { actor, agentId: self } = ctx.caller;
  return change(ctx, self ? 'agent:act' : 'sessions:end', async (tx) => {
    const session = await sessionRows.getIn(tx, id);
    if (self && session.agentId !== self) throw notFound('session', id);
    if (session.endedAt) return session;
    if (self) await refuseStopped(tx, self);
    // Its successor would have the label, but none of the effects.
    if (self && session.standingKeyId) throw new ApiError('FORBIDDEN', 'Only an operator can end a standing session.');
    await endSessions(tx, eq(sessions.id, id));
    tx.record({ type: 'SESSION_ENDED', actor, subjectId: id, agentId: session.agentId, after: { endedAt: tx.now } });
    await cancelApprovals(tx, actor, and(eq(approvals.agentId, session.agentId), eq(approvals.sessionId, id)));
    return { ...session, endedAt: tx.now };
  });
}

export const resetSessionLabel = (ctx: Context, id: string) =>
  change(ctx, 'sessions:reset', async (tx) => {
    const session = await sessionRows.getIn(tx, id);
    await resetLabel(tx, ctx.caller.actor, id);
    return session;
  });
