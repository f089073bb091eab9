import { sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { chainHash } from '../../db/chain.ts';
import type { Db } from '../../db/database.ts';
import { inRange, type Range, readEvents, readHead } from '../../db/logs.ts';
import { events } from '../../db/tables.ts';
import { decisionColumns } from '../decisions/store.ts';
import { decisions, results } from '../decisions/tables.ts';

export interface ChainVerification {
  intact: boolean;
  firstBrokenSequence: number | null;
  headSequence: number;
  headHash: string | null;
}

interface Link {
  table: PgTable;
  row: Record<string, unknown> & { sequence: number; hash: string; argumentsIntact?: boolean };
}

/** Small enough that a stop never waits long behind a page. */
const PAGE_SIZE = 500;

const readEventLinks = async (db: Db, range: Range): Promise<Link[]> =>
  (await readEvents(db, range)).map((row) => ({ table: events, row }));

async function readDecisionLinks(db: Db, range: Range): Promise<Link[]> {
  // Hashed in the database, so that large arguments need not travel.
  const stored = sql`encode(sha256(convert_to(${decisions.arguments}, 'UTF8')), 'hex')`;
  const argumentsIntact = sql<boolean>`coalesce(${stored} = ${decisions.argumentsHash}, false)`;
  const [decided, reported] = await Promise.all([
    db
      .select({ ...decisionColumns, argumentsIntact })
      .from(decisions)
      .where(inRange(decisions, range)),
    db.select().from(results).where(inRange(results, range)),
  ]);
  const links = [
    ...decided.map((row) => ({ table: decisions, row })),
    ...reported.map((row) => ({ table: results, row })),
  ];
  return links.sort((a, b) => a.row.sequence - b.row.sequence);
}

async function verifyChain(
  read: (after: number, through: number) => Promise<Link[]>,
  headSequence: number,
  headHash: string,
): Promise<ChainVerification> {
  const verdict = (firstBrokenSequence: number | null) => ({
    intact: firstBrokenSequence === null,
    firstBrokenSequence,
    headSequence,
    headHash: headHash || null,
  });
  let previous = '';
  for (let next = 1; next <= headSequence; ) {
    const through = Math.min(next + PAGE_SIZE - 1, headSequence);
    for (const { table, row } of await read(next - 1, through)) {
      previous = chainHash(previous, table, row);
      if (row.sequence !== next || row.hash !== previous || row.argumentsIntact === false) {
        return verdict(Math.min(next, row.sequence));
      }
      next++;
    }
    if (next <= through) return verdict(next);
  }
  return verdict(previous === headHash ? null : headSequence);
}

/** Recomputes both chains, up to their heads as they are now. */
export async function verifyLogs(db: Db, organizationId: string) {
  const head = await readHead(db, organizationId);
  const from = (read: typeof readEventLinks) => (after: number, through: number) =>
    read(db, { organizationId, after, through });
  return {
    events: await verifyChain(from(readEventLinks), head.eventSequence, head.eventHash),
    decisions: await verifyChain(from(readDecisionLinks), head.decisionSequence, head.decisionHash),
  };
}
