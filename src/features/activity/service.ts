import { and, count, desc, eq, gt, gte, lte, ne, type SQL, sql } from 'drizzle-orm';
import { authorize } from '../../auth/caller.ts';
import { distinct, getOrCreate, groupBy, present } from '../../common/maps.ts';
import { type Maybe, validate, wholeNumber } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import { inPeriod, readHead } from '../../db/logs.ts';
import { batched } from '../../service/batched.ts';
import type { Context } from '../../service/context.ts';
import { type PageArgs, pageByRank } from '../../service/paging.ts';
import { agents } from '../agents/tables.ts';
import { decisions, RECENT_ENTRIES, results } from '../decisions/tables.ts';
import { sessions } from '../sessions/tables.ts';

const DEFAULT_WINDOW_SECONDS = 900;

export interface Activity {
  agentId: string;
  since: Date;
  calls: number;
  refusals: number;
  errors: number;
  tokens: number;
  costNanos: number;
}

const windowOf = (seconds: Maybe<number>) =>
  validate(wholeNumber(1, 30 * 86_400), seconds ?? DEFAULT_WINDOW_SECONDS, 'windowSeconds');

/** The activity of these agents, or of all that have any. */
async function readActivity({ db, caller }: Context, windowSeconds: number, agentIds?: readonly string[]) {
  const { organizationId } = caller;
  const { decisionSequence } = await readHead(db, organizationId);
  const wanted = new Date(Date.now() - windowSeconds * 1000);
  const oldest = decisionSequence - RECENT_ENTRIES;
  const [cut] = await db
    .select({ at: decisions.createdAt })
    .from(decisions)
    .where(and(eq(decisions.organizationId, organizationId), lte(decisions.sequence, oldest)))
    .orderBy(desc(decisions.sequence))
    .limit(1);
  const since = cut && cut.at > wanted ? cut.at : wanted;

  const recent = (table: typeof decisions | typeof results) =>
    and(
      eq(table.organizationId, organizationId),
      gt(table.sequence, oldest),
      agentIds && among(table.agentId, agentIds),
    );
  const total = (value: SQL) => sql`coalesce(${value}, 0)`.mapWith(Number);
  const [decided, reported] = await Promise.all([
    db
      .select({
        agentId: decisions.agentId,
        calls: count(),
        refusals: total(sql`count(*) filter (where ${decisions.outcome} not in ('ALLOW', 'ASK'))`),
      })
      .from(decisions)
      .where(and(recent(decisions), inPeriod(decisions, organizationId, { since })))
      .groupBy(decisions.agentId),
    db
      .select({
        agentId: results.agentId,
        errors: total(sql`count(*) filter (where ${results.status} = 'FAILED')`),
        tokens: total(sql`sum(${results.tokens})`),
        costNanos: total(sql`sum(${results.costNanos})`),
      })
      .from(results)
      .where(and(recent(results), gte(results.createdAt, since)))
      .groupBy(results.agentId),
  ]);

  const idle = (agentId: string): Activity => ({
    agentId,
    since,
    calls: 0,
    refusals: 0,
    errors: 0,
    tokens: 0,
    costNanos: 0,
  });
  const active = new Map<string, Activity>();
  for (const row of [...decided, ...reported]) Object.assign(getOrCreate(active, row.agentId, idle), row);
  return { active, idle };
}

const loadActivity = batched(async (ctx, keys: readonly { agentId: string; seconds: number }[]) => {
  const windows = [...groupBy(keys, ({ seconds }) => seconds)].map(
    async ([seconds, own]) =>
      [
        seconds,
        await readActivity(
          ctx,
          seconds,
          own.map(({ agentId }) => agentId),
        ),
      ] as const,
  );
  const found = new Map(await Promise.all(windows));
  return keys.map(({ agentId, seconds }) => {
    const { active, idle } = present(found.get(seconds));
    return active.get(agentId) ?? idle(agentId);
  });
});

export function activityOf(ctx: Context, agentId: string, windowSeconds: Maybe<number>) {
  if (ctx.caller.agentId !== agentId) authorize(ctx.caller, 'decisions:read');
  return loadActivity(ctx, { agentId, seconds: windowOf(windowSeconds) });
}

/** The agents that are not retired: the busiest first, then the idle ones by handle. A cursor is a rank. */
export function listActivity(ctx: Context, args: PageArgs & { windowSeconds?: Maybe<number> }) {
  const { db, caller } = ctx;
  authorize(caller, 'decisions:read');
  const seconds = windowOf(args.windowSeconds);
  const serving = and(eq(agents.organizationId, caller.organizationId), ne(agents.status, 'RETIRED'));

  async function read(skip: number, limit: number) {
    const { active, idle } = await readActivity(ctx, seconds);
    const calls = JSON.stringify(Object.fromEntries([...active].map(([id, activity]) => [id, activity.calls])));
    const ranked = await db
      .select({ id: agents.id })
      .from(agents)
      .where(serving)
      .orderBy(sql`(${calls}::text::jsonb ->> ${agents.id})::int desc nulls last`, agents.handle)
      .offset(skip)
      .limit(limit);
    return ranked.map(({ id }) => active.get(id) ?? idle(id));
  }

  return pageByRank(args, read, async () => db.$count(agents, serving));
}

/** The latest call, or start of a session. */
export const lastSeen = batched(async ({ db, caller }, agentIds: readonly string[]) => {
  const latest = (table: typeof decisions | typeof sessions, order: string) => sql`(
    select created_at from ${table} where organization_id = ${caller.organizationId} and agent_id = agent.id collate "C"
    order by ${sql.identifier(order)} desc limit 1)`;
  const rows = await db.execute<{ id: string; at: number | null }>(sql`
    select agent.id, (extract(epoch from greatest(${latest(decisions, 'sequence')}, ${latest(sessions, 'id')})) * 1000)::float8 as at
    from unnest(${sql.param(distinct(agentIds))}::text[]) as agent(id)`);
  const seen = new Map(rows.map(({ id, at }) => [id, at === null ? null : new Date(at)]));
  return agentIds.map((id) => seen.get(id));
});
