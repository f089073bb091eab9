import { and, count, desc, eq, isNotNull, isNull, type SQL, sql } from 'drizzle-orm';
import { authorize } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { distinct, groupBy, indexBy } from '../../../common/maps.ts';
import { type Maybe, remark, timeZone, validate } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { inPeriod, type Period } from '../../../db/logs.ts';
import { batched } from '../../../service/batched.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { alerts, interventions } from '../tables.ts';
import { interventionRows } from './stops.ts';

const WEEK_MS = 7 * 86_400_000;

export const alertOf = batched(async ({ db, caller }, ids: readonly string[]) => {
  const rows = await db
    .select()
    .from(alerts)
    .where(and(eq(alerts.organizationId, caller.organizationId), among(alerts.id, distinct(ids))));
  const found = indexBy(rows, ({ id }) => id);
  return ids.map((id) => found.get(id));
});

export const silencedCount = (ctx: Context, id: string) =>
  interventionRows.count(ctx, eq(interventions.silencedBy, id));

export async function acknowledgeAlert(ctx: Context, id: string, given: Maybe<string>) {
  const { actor } = ctx.caller;
  const comment = await remark(given, 'comment');
  return change(ctx, 'alerts:acknowledge', async (tx) => {
    const intervention = await interventionRows.getIn(tx, id);
    if (intervention.action !== 'ALERT')
      throw new ApiError('CONFLICT', `Only an alert can be acknowledged; this is a ${intervention.action}.`);
    // A silenced alert is one with the alert that began its cooldown.
    const alertId = intervention.silencedBy ?? id;
    const { count: closed } = await tx.db
      .update(alerts)
      .set({ acknowledgedAt: tx.now, acknowledgedBy: actor, comment })
      .where(and(eq(alerts.organizationId, tx.organizationId), eq(alerts.id, alertId), isNull(alerts.acknowledgedAt)));
    if (closed) tx.record({ type: 'ALERT_ACKNOWLEDGED', actor, subjectId: alertId, after: { comment } });
    return intervention;
  });
}

/** Lazy, so that a query pays only for the counts that it selects. */
export function countInterventions({ db, caller }: Context, args: Period & { timeZone?: Maybe<string> }) {
  authorize(caller, 'interventions:read');
  const { organizationId } = caller;
  const zone = validate(timeZone, args.timeZone ?? 'UTC', 'timeZone');
  const since = args.since ?? new Date((args.until?.getTime() ?? Date.now()) - WEEK_MS);
  const where = and(
    eq(interventions.organizationId, organizationId),
    inPeriod(interventions, organizationId, { ...args, since }),
  );
  const by = (key: SQL, only?: SQL) =>
    db
      .select({ key: sql<string>`${key}`, count: count() })
      .from(interventions)
      .where(and(where, only))
      .groupBy(sql`1`);

  async function byDay() {
    // Every zone's offset is a whole number of quarter hours, and the database may not know the zone.
    const quarters = await by(sql`floor(date_part('epoch', ${interventions.createdAt}) / 900)`).orderBy(sql`1`);
    const format = new Intl.DateTimeFormat('sv', { timeZone: zone, dateStyle: 'short' });
    const days = groupBy(quarters, ({ key }) => format.format(Number(key) * 900_000));
    return [...days].map(([day, own]) => ({ day, count: own.reduce((sum, quarter) => sum + quarter.count, 0) }));
  }

  return {
    total: async () => db.$count(interventions, where),
    byDay,
    byRule: async () => by(sql`${interventions.ruleId}`, isNotNull(interventions.ruleId)).orderBy(desc(count())),
  };
}
