import { and, asc, eq, gt, gte, lt, lte, type SQL, sql } from 'drizzle-orm';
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

/** Time never runs backwards in a log, so a period is a range of sequence numbers, which every index can serve. */
export function inPeriod(table: LogTable, organizationId: string, { since, until }: Period): SQL | undefined {
  const firstFrom = (time: Date) => sql`coalesce((
    select ${table.sequence} from ${table}
    where ${eq(table.organizationId, organizationId)} and ${gte(table.createdAt, time)}
    order by ${table.createdAt}, ${table.sequence} limit 1
  ), ${Number.MAX_SAFE_INTEGER})`;
  return and(
    since ? gte(table.sequence, firstFrom(since)) : undefined,
    until ? lt(table.sequence, firstFrom(until)) : undefined,
  );
}
