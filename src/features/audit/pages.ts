import { and, asc, eq, getTableColumns, gte, type SQL, sql } from 'drizzle-orm';
import type { Link } from '../../db/chain.ts';
import type { Db } from '../../db/database.ts';
import { inRange, type Period, type Range, readEvents, readHead } from '../../db/logs.ts';
import { decisions, results } from '../decisions/tables.ts';
import { type Header, LOGS, type Log } from './format.ts';

/** Small enough that a stop never waits long behind a page. */
const PAGE_ROWS = 500;
const PAGE_BYTES = 2 * 1024 * 1024;

/** Where the page that starts this range ends. It holds at least one of the rows that match, however large. */
export async function pageEnd(db: Db, log: Log, range: Range, which?: SQL) {
  const [table] = LOGS[log];
  // PostgreSQL knows a text's length without reading it.
  const lengths = Object.values(getTableColumns(table))
    .filter((column) => column.getSQLType().startsWith('text'))
    .map((column) => sql`coalesce(octet_length(${column}), 0)`);
  const rows = await db
    .select({ sequence: table.sequence, bytes: sql<number>`${sql.join(lengths, sql` + `)}` })
    .from(table)
    .where(and(inRange(table, range), which))
    .orderBy(asc(table.sequence))
    .limit(PAGE_ROWS + 1);
  let total = 0;
  const firstLeft = rows.find(({ bytes }, i) => {
    total += bytes;
    return i === PAGE_ROWS || (i > 0 && total > PAGE_BYTES);
  });
  return firstLeft ? firstLeft.sequence - 1 : range.through;
}

const { callHash: _, ...recordedColumns } = getTableColumns(decisions);

async function readLinks(db: Db, log: Log, range: Range): Promise<Link[]> {
  if (log === 'events') return readEvents(db, range);
  const [decided, reported] = await Promise.all([
    db.select(recordedColumns).from(decisions).where(inRange(decisions, range)),
    db.select().from(results).where(inRange(results, range)),
  ]);
  return [...decided, ...reported].sort((a, b) => a.sequence - b.sequence);
}

/** The first page of a range of a log, with everything that its hashes cover. */
export async function readPage(db: Db, log: Log, range: Range) {
  const through = await pageEnd(db, log, { ...range, through: Math.min(range.through, range.after + PAGE_ROWS) });
  return { through, rows: await readLinks(db, log, { ...range, through }) };
}

/** The last entry before a moment. Time never runs backwards in a log, so halving finds it among all its tables. */
async function lastBefore(db: Db, log: Log, range: Range, time: Date) {
  let { after: low, through: high } = range;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const entry = await firstFrom(db, log, range.organizationId, middle);
    if (entry && entry.createdAt < time) low = middle;
    else high = middle - 1;
  }
  return low;
}

async function firstFrom(db: Db, log: Log, organizationId: string, sequence: number) {
  const firsts = LOGS[log].map((table) =>
    db
      .select({ sequence: table.sequence, createdAt: table.createdAt, hash: table.hash })
      .from(table)
      .where(and(eq(table.organizationId, organizationId), gte(table.sequence, sequence)))
      .orderBy(asc(table.sequence))
      .limit(1),
  );
  return (await Promise.all(firsts)).flat().sort((a, b) => a.sequence - b.sequence)[0];
}

/** The stretch of a log that a period covers now, with the hashes at its ends. */
export async function readStretch(db: Db, log: Log, organizationId: string, { since, until }: Period = {}) {
  const ledger = await readHead(db, organizationId);
  const [last, lastHash] =
    log === 'events' ? [ledger.eventSequence, ledger.eventHash] : [ledger.decisionSequence, ledger.decisionHash];
  const through = until ? await lastBefore(db, log, { organizationId, after: 0, through: last }, until) : last;
  const after = since ? await lastBefore(db, log, { organizationId, after: 0, through }, since) : 0;
  const hashAt = async (sequence: number) => {
    if (sequence === last) return lastHash;
    return sequence === 0 ? '' : ((await firstFrom(db, log, organizationId, sequence))?.hash ?? '');
  };
  const ends = { after, previousHash: await hashAt(after), through, headHash: await hashAt(through) };
  return { log, organizationId, ...ends } satisfies Omit<Header, 'checkreinExport'>;
}
