import { and, asc, eq, gt, gte, lt, lte, sql } from 'drizzle-orm';
import type { PgColumn, PgTable } from 'drizzle-orm/pg-core';
import { present } from '../common/maps.ts';
import type { Maybe } from '../common/validate.ts';
import type { Db } from './database.ts';
import { events, ledgers } from './tables.ts';

type LogTable = PgTable & Record<'organizationId' | 'sequence' | 'createdAt', PgColumn>;

/** The entries behind `after`, up to and including `through`. */
export interface Range {
  organizationId: string;
  after: number;
  through: number;
}

export const inRange = (table: LogTable, { organizationId, after, through }: Range) =>
  and(eq(table.organizationId, organizationId), gt(table.sequence, after), lte(table.sequence, through));

export const readEvents = (db: Db, range: Range) =>
  db.select().from(events).where(inRange(events, range)).orderBy(asc(events.sequence));

export async function readHead(db: Db, organizationId: string) {
  const [head] = await db.select().from(ledgers).where(eq(ledgers.organizationId, organizationId));
  return present(head);
}

/** The time that a write would see, for a read that must agree with it. */
export async function readClock(db: Db) {
  const [row] = await db.execute<{ now: number }>(sql`select floor(extract(epoch from now()) * 1000)::float8 as now`);
  return present(row).now;
}

export interface Period {
  since?: Maybe<Date>;
  until?: Maybe<Date>;
}

/**
 * The sequence number that parts the entries before `time` from the rest. Time never runs backwards in a log, so
 * halving finds it in the primary key, and no write has to pay for an index on time.
 */
function sequenceAt(table: LogTable, organizationId: string, time: Date) {
  const here = eq(table.organizationId, organizationId);
  return sql`(
    with recursive span(low, high) as (
      select 0::bigint, (select coalesce(max(${table.sequence}), 0) + 1 from ${table} where ${here})
      union all
      select case when late then low else (low + high) / 2 end, case when late then (low + high) / 2 else high end
      from span, lateral (
        select ${gte(table.createdAt, time)} as late from ${table}
        where ${here} and ${table.sequence} >= (low + high) / 2 order by ${table.sequence} limit 1
      ) as middle
      where high - low > 1
    )
    select min(high) from span
  )`;
}

/** The last sequence number before `time`. */
export async function readLastBefore(db: Db, table: LogTable, organizationId: string, time: Date) {
  const [row] = await db.execute<{ first: string }>(sql`select ${sequenceAt(table, organizationId, time)} as first`);
  return Number(present(row).first) - 1;
}

/** A period is a range of sequence numbers, which every index can serve. */
export const inPeriod = (table: LogTable, organizationId: string, { since, until }: Period) =>
  and(
    since ? gte(table.sequence, sequenceAt(table, organizationId, since)) : undefined,
    until ? lt(table.sequence, sequenceAt(table, organizationId, until)) : undefined,
  );
