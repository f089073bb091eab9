import { type SQL, sql } from 'drizzle-orm';
import { getOrCreate, present } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Draw, Meter } from '../../engine/meter.ts';

interface Reading extends Record<string, unknown> {
  total: string;
  expired: string;
  marks: { total: string; at: number }[] | null;
}

/** Brings the meters up to date for these draws, each with three index lookups however much it has counted. */
export async function readMeters(
  db: Db,
  organizationId: string,
  meters: Map<string, Meter>,
  draws: readonly Draw[],
  now: number,
) {
  if (draws.length === 0) return;
  const column = (pick: (draw: Draw) => string | number) =>
    sql`${sql.param(draws.map((draw) => String(pick(draw))))}::text[]`;
  const own = sql`charges where organization_id = ${organizationId} and meter = draw.meter collate "C"`;
  const totalAt = (time: SQL) => sql`coalesce((
    select total from ${own} and created_at <= ${time}::timestamptz order by created_at desc, total desc limit 1
  ), 0)`;
  const readings = await db.execute<Reading>(sql`
    select latest.total::text, passed.expired::text, (
      select json_agg(mark) from (
        select total::text, floor(extract(epoch from created_at) * 1000) as at from ${own} and not untimed
          and total > greatest(passed.expired, latest.total - draw.max::bigint) order by charges.total limit draw.units::bigint
      ) as mark
    ) as marks
    from unnest(
      ${column(({ meter }) => meter)}, ${column(({ max }) => max)}, ${column(({ units, untimed }) => (untimed ? 0 : units))},
      ${column(({ windowSeconds }) => new Date(now - windowSeconds * 1000).toISOString())}
    ) with ordinality as draw(meter, max, units, start, position),
    lateral (select ${totalAt(sql`'infinity'`)} as total offset 0) as latest,
    lateral (select ${totalAt(sql`draw.start`)} as expired offset 0) as passed
    order by draw.position`);

  for (const { meter } of draws)
    getOrCreate(meters, meter, (): Meter => ({ total: 0n, expired: new Map(), marks: [] })).marks = [];
  draws.forEach(({ meter: name, windowSeconds }, i) => {
    const { total, expired, marks } = present(readings[i]);
    const meter = present(meters.get(name));
    meter.total = BigInt(total);
    meter.expired.set(windowSeconds, BigInt(expired));
    const read = (marks ?? []).map((mark) => ({ ...mark, total: BigInt(mark.total) }));
    meter.marks = [...meter.marks, ...read].sort((a, b) => Number(a.total - b.total));
  });
}
