import { and, eq, lte } from 'drizzle-orm';
import { distinct } from '../../common/maps.ts';
import { ChainWalk, type Link } from '../../db/chain.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { readHead } from '../../db/logs.ts';
import { events } from '../../db/tables.ts';
import { Erasures } from '../audit/erasures.ts';
import type { Log } from '../audit/format.ts';
import { readPage, readStretch } from '../audit/pages.ts';

export interface ChainVerification {
  intact: boolean;
  firstBrokenSequence: number | null;
  headSequence: number;
  headHash: string | null;
}

/** Read after the rows, since an erasure may be newer than the verification. */
async function erasuresOf(db: Db, organizationId: string, rows: readonly Link[]) {
  const erasures = new Erasures();
  const named = distinct(rows.flatMap(({ erasureEvent }) => (typeof erasureEvent === 'number' ? erasureEvent : [])));
  if (named.length === 0) return erasures;
  const chained = lte(events.sequence, (await readHead(db, organizationId)).eventSequence);
  const own = eq(events.organizationId, organizationId);
  const found = await db
    .select()
    .from(events)
    .where(and(own, among(events.sequence, named), chained));
  for (const event of found) erasures.note(event);
  return erasures;
}

async function firstBreak(db: Db, { log, organizationId, through, headHash }: Awaited<ReturnType<typeof readStretch>>) {
  const walk = new ChainWalk();
  for (let after = 0; after < through; ) {
    const page = await readPage(db, log, { organizationId, after, through });
    const erasures = await erasuresOf(db, organizationId, page.rows);
    for (const row of page.rows) {
      const broken = walk.step(row, erasures.cover);
      if (broken) return broken;
    }
    after = page.through;
  }
  return walk.end(through, headHash);
}

async function verifyChain(db: Db, log: Log, organizationId: string): Promise<ChainVerification> {
  const whole = await readStretch(db, log, organizationId);
  const broken = await firstBreak(db, whole);
  return {
    intact: !broken,
    firstBrokenSequence: broken?.sequence ?? null,
    headSequence: whole.through,
    headHash: whole.headHash || null,
  };
}

/** Recomputes both chains, up to their heads as they are now. */
export const verifyLogs = async (db: Db, organizationId: string) => ({
  events: await verifyChain(db, 'events', organizationId),
  decisions: await verifyChain(db, 'decisions', organizationId),
});
