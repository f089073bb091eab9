import { and, count, desc, eq, gte, lte, type SQL, sql } from 'drizzle-orm';
import { authorize } from '../../../auth/caller.ts';
import { distinct, getOrCreate, groupBy, present } from '../../../common/maps.ts';
import { type Maybe, validate, wholeNumber } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { inRange, type Range, readHead, readLastBefore } from '../../../db/logs.ts';
import { batched } from '../../../service/batched.ts';
import type { Context } from '../../../service/context.ts';
import { decisions, RECENT_ENTRIES, results } from '../../decisions/tables.ts';
import { sessions } from '../../sessions/tables.ts';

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

/** A stretch of the decision log, whose counts can no longer change. */
export interface Span extends Range {
  since: Date;
}

export const windowStart = (seconds: Maybe<number>) => new Date(Date.now() - windowOf(seconds) * 1000);

/** From `wanted` on, as far as the latest entries up to `last` reach back. */
export async function readSpan(
  { db, caller: { organizationId } }: Context,
  wanted: Date,
  last = Infinity,
): Promise<Span> {
  const through = Math.min(last, (await readHead(db, organizationId)).decisionSequence);
  const oldest = through - RECENT_ENTRIES;
  const [[cut], before] = await Promise.all([
    db
      .select({ at: decisions.createdAt })
      .from(decisions)
      .where(and(eq(decisions.organizationId, organizationId), lte(decisions.sequence, oldest)))
      .orderBy(desc(decisions.sequence))
      .limit(1),
    readLastBefore(db, decisions, organizationId, wanted),
  ]);
  return { organizationId, after: Math.max(oldest, before), through, since: cut && cut.at > wanted ? cut.at : wanted };
}

/** The activity of these agents, or of all that have any. */
export async function readActivity({ db }: Context, span: Span, agentIds?: readonly string[]) {
  const { since } = span;
  const recent = (table: typeof decisions | typeof results) =>
    and(inRange(table, span), agentIds && among(table.agentId, agentIds));
  const total = (value: SQL) => sql`coalesce(${value}, 0)`.mapWith(Number);
  const [decided, reported] = await Promise.all([
    db
      .select({
        agentId: decisions.agentId,
        calls: count(),
        refusals: total(sql`count(*) filter (where ${decisions.outcome} not in ('ALLOW', 'ASK'))`),
      })
      .from(decisions)
      .where(recent(decisions))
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
          await readSpan(ctx, windowStart(seconds)),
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
