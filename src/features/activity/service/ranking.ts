import { and, eq, ne, sql } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { authorize } from '../../../auth/caller.ts';
import { badInput } from '../../../common/errors.ts';
import { present } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import type { Context } from '../../../service/context.ts';
import { keyCursor, type PageArgs, pageFrom, parseKeyCursor } from '../../../service/paging.ts';
import { agents } from '../../agents/tables.ts';
import { type Activity, readActivity, readSpan, type Span, windowStart } from './counts.ts';

const serving = ({ caller }: Context) =>
  and(eq(agents.organizationId, caller.organizationId), ne(agents.status, 'RETIRED'));

async function rank(ctx: Context, span: Span, limit?: number) {
  const { active, idle } = await readActivity(ctx, span);
  const calls = JSON.stringify(Object.fromEntries([...active].map(([id, activity]) => [id, activity.calls])));
  const all = ctx.db
    .select({ id: agents.id })
    .from(agents)
    .where(serving(ctx))
    .orderBy(sql`(${calls}::text::jsonb ->> ${agents.id})::int desc nulls last`, agents.handle);
  return (await (limit ? all.limit(limit) : all)).map(({ id }) => active.get(id) ?? idle(id));
}

/** Kept for those who page on, or every page would count and sort the whole fleet again. */
const rankings = new LRUCache<string, Activity[]>({
  maxSize: 250_000,
  sizeCalculation: ({ length }) => length + 100,
  ttl: 60_000,
  ttlAutopurge: true,
});

async function wholeRanking(ctx: Context, span: Span) {
  const key = JSON.stringify(span);
  const known = rankings.get(key);
  if (known) return known;
  const ranking = await rank(ctx, span);
  rankings.set(key, ranking);
  return ranking;
}

/** A cursor holds the first page's span, so that calls made since move nobody to a page that has been read. */
const cursorAt = ({ since, through }: Span, place: number) => keyCursor(`${since.getTime()}:${through}:${place}`);

function parsePlace(cursor: string) {
  const [, since, through, place] = /^(\d{1,13}):(\d{1,15}):(\d{1,9})$/.exec(parseKeyCursor(cursor)) ?? [];
  if (!place) throw badInput('after', 'is not a cursor of this list');
  return { since: new Date(Number(since)), through: Number(through), place: Number(place) };
}

/** The agents that are not retired: the busiest first, then the idle ones by handle. */
export function listActivity(ctx: Context, args: PageArgs & { windowSeconds?: Maybe<number> }) {
  authorize(ctx.caller, 'decisions:read');
  const start = { since: windowStart(args.windowSeconds), through: undefined, place: 0 };
  const { since, through, place } = args.after ? parsePlace(args.after) : start;
  let cursors = new Map<Activity, string>();
  return pageFrom<Activity>(args, {
    async read(limit) {
      const span = await readSpan(ctx, since, through);
      const ranking = await (args.after ? wholeRanking(ctx, span) : rank(ctx, span, limit));
      const nodes = ranking.slice(place, place + limit);
      cursors = new Map(nodes.map((node, i) => [node, cursorAt(span, place + i + 1)]));
      return nodes;
    },
    count: async () => ctx.db.$count(agents, serving(ctx)),
    cursorOf: (node) => present(cursors.get(node)),
  });
}
