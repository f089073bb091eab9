import { eq } from 'drizzle-orm';
import { authorize } from '../../auth/caller.ts';
import type { Maybe } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import type { EventType } from '../../db/event-types.ts';
import { inPeriod, type Period } from '../../db/logs.ts';
import { type Event, events } from '../../db/tables.ts';
import { collection, matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId } from '../agents/store.ts';
import { verifyLogs } from './verify.ts';

export const eventRows = collection<Event>({
  noun: 'event',
  table: events,
  scope: 'events:read',
  own: (agentId) => eq(events.agentId, agentId),
  orderBy: 'sequence',
  newestFirst: true,
  hasLogIds: true,
});

interface Filter extends Period {
  types?: Maybe<readonly EventType[]>;
  actorId?: Maybe<string>;
  subjectId?: Maybe<string>;
  agentId?: Maybe<string>;
}

export async function listEvents(ctx: Context, args: PageArgs & Filter) {
  const { types } = args;
  return eventRows.page(
    ctx,
    args,
    // With one value, the index gives the rows in order.
    types?.length === 1 ? matching(events.type, types[0]) : types ? among(events.type, types) : undefined,
    matching(events.actorId, args.actorId),
    matching(events.subjectId, args.subjectId),
    matching(events.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
    inPeriod(events, ctx.caller.organizationId, args),
  );
}

export async function followEvents(ctx: Context, { after, types }: Pick<Filter, 'types'> & { after?: Maybe<string> }) {
  eventRows.visible(ctx);
  const { agentId } = ctx.caller;
  const log = await ctx.streams.events.follow(ctx, after, agentId);
  return log.select(
    (event) => (!agentId || event.agentId === agentId) && (!types || types.includes(event.type)) && event,
  );
}

export function verifyAuditLog({ db, caller }: Context) {
  authorize(caller, 'events:read');
  return verifyLogs(db, caller.organizationId);
}
