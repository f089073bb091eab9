import { and, eq, gt, sql } from 'drizzle-orm';
import { SYSTEM } from '../../auth/caller.ts';
import { repeat } from '../../common/repeat.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import { readLastBefore } from '../../db/logs.ts';
import type { Transaction } from '../../db/transaction.ts';
import { decisions } from '../decisions/tables.ts';
import { readOrganization } from '../organizations/store.ts';
import { organizations } from '../organizations/tables.ts';
import { pageEnd } from './pages.ts';
import { erasePage } from './store.ts';
import { retentionMarks } from './tables.ts';

const REST_MS = 1000;

/** Waits for a hundredth of the period, up to an hour, or a busy organization would log an erasure each second. */
function dueOrganizations(db: Db) {
  const seconds = organizations.argumentRetentionSeconds;
  const oldest = sql`(
    select ${decisions.createdAt} from ${decisions}
    where ${decisions.organizationId} = ${organizations.id} and ${decisions.sequence} > coalesce(${retentionMarks.through}, 0)
    order by ${decisions.sequence} limit 1
  )`;
  const age = sql`make_interval(secs => ${seconds} + least(${seconds} / 100.0, 3600))`;
  return db
    .select({ id: organizations.id })
    .from(organizations)
    .leftJoin(retentionMarks, eq(retentionMarks.organizationId, organizations.id))
    .where(and(gt(seconds, 0), sql`${oldest} < now() - ${age}`));
}

/** Reads the setting and the mark under the lock, so any node may take the next page. True if more is due. */
async function sweepPage(tx: Transaction) {
  const { db, organizationId } = tx;
  const { argumentRetentionSeconds } = await readOrganization(db, organizationId);
  if (argumentRetentionSeconds === 0) return false;
  const before = new Date(tx.now.getTime() - argumentRetentionSeconds * 1000);
  const [mark] = await db.select().from(retentionMarks).where(eq(retentionMarks.organizationId, organizationId));
  const last = await readLastBefore(db, decisions, organizationId, before);
  const due = { organizationId, after: mark?.through ?? 0, through: last };
  if (due.through <= due.after) return false;

  const through = await pageEnd(db, 'decisions', due);
  await erasePage(tx, SYSTEM, { ...due, through }, undefined, { argumentRetentionSeconds });
  await db
    .insert(retentionMarks)
    .values({ organizationId, through })
    .onConflictDoUpdate({ target: retentionMarks.organizationId, set: { through } });
  return through < due.through;
}

/** Erases arguments that have outlived their organization's setting. Returns the function that ends this. */
export function startRetention(db: Db, ledger: Ledger, onError: (error: unknown) => void) {
  let stopped = false;
  async function sweep() {
    // One with more to do goes to the back, so that organizations take turns.
    const waiting = await dueOrganizations(db);
    for (let next = waiting.shift(); next && !stopped; next = waiting.shift()) {
      if (await ledger.write(next.id, sweepPage).catch(onError)) waiting.push(next);
    }
  }
  const stop = repeat(REST_MS, sweep, onError);
  return () => {
    stopped = true;
    return stop();
  };
}
