import { and, eq, isNull } from 'drizzle-orm';
import { callingAgent } from '../../auth/caller.ts';
import { notFound } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { identifier, type Maybe, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { refuseStopped } from '../../service/facts.ts';
import type { PageArgs } from '../../service/paging.ts';
import { cancelApprovals } from '../approvals/store.ts';
import { approvals } from '../approvals/tables.ts';
import { activeVersionId } from '../flow-sessions/store.ts';
import { endSessions } from './store.ts';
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
  const { actor, organizationId } = ctx.caller;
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
    const session: Session = {
      organizationId,
      id: newId('Session'),
      agentId,
      externalId,
      flowVersionId: await activeVersionId(tx),
      createdAt: tx.now,
      endedAt: null,
    };
    tx.append(sessions, session);
    tx.record({ type: 'SESSION_STARTED', actor, subjectId: session.id, agentId, after: { externalId } });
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
    await endSessions(tx, eq(sessions.id, id));
    tx.record({ type: 'SESSION_ENDED', actor, subjectId: id, agentId: session.agentId, after: { endedAt: tx.now } });
    await cancelApprovals(tx, actor, and(eq(approvals.agentId, session.agentId), eq(approvals.sessionId, id)));
    return { ...session, endedAt: tx.now };
  });
}
