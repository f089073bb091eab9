import { and, asc, eq, gt, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { distinct } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Event } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import { agents } from '../agents/tables.ts';
import { history, type Revision } from '../versions/store.ts';
import { versions } from '../versions/tables.ts';
import { type Address, changesBy, type Edit, GRID } from './entries.ts';
import { readEntries } from './read.ts';
import { type GridChange, gridChanges, gridEntries } from './tables.ts';

export const gridHistory = history('PermissionsVersion', versions);

function at(addresses: readonly Address[]) {
  const column = (name: keyof Address) => sql`${sql.param(addresses.map((address) => address[name]))}::text[]`;
  const given = sql`unnest(${column('agentId')}, ${column('kind')}, ${column('key')})`;
  return sql`(${gridEntries.agentId}, ${gridEntries.kind}, ${gridEntries.key}) in (select * from ${given})`;
}

/** What an event changed in the grid. */
export const gridChangesIn = (event: Event) =>
  event.type === 'PERMISSIONS_CHANGED' ? (event.after as { changes: GridChange[] }).changes : [];

/** Makes the next version. Of two edits to one entry the later counts; if nothing changes, no version is made. */
export async function editGrid(tx: Transaction, author: Actor, edits: readonly Edit[], revision: Revision = {}) {
  const { organizationId } = tx;
  const base = await gridHistory.base(tx, GRID, revision);
  const changes = changesBy(edits, await readEntries(tx, () => at(edits)));
  if (base && changes.length === 0) return base;

  const version = await gridHistory.add(tx, { subject: GRID, base, author, note: revision.note }, {});
  await tx.db.delete(gridEntries).where(and(eq(gridEntries.organizationId, organizationId), at(changes)));
  await tx.insert(
    gridEntries,
    changes.flatMap(({ after, ...address }) => (after ? { organizationId, ...address, value: after } : [])),
  );
  for (const change of changes) tx.append(gridChanges, { organizationId, version: version.number, ...change });

  const owners = distinct(changes.map(({ agentId }) => agentId));
  tx.record({
    type: 'PERMISSIONS_CHANGED',
    actor: author,
    subjectId: version.id,
    agentId: (owners.length === 1 && owners[0]) || null,
    before: base && { version: base.number },
    after: { version: version.number, note: version.note, changes },
  });
  return version;
}

/**
 * The edits that lead back to a version. An agent created since keeps its row, because undoing
 * its tier would hand it the defaults; it loses only its cells in workflows that go away.
 */
export async function editsBackTo(tx: Transaction, version: number): Promise<Edit[]> {
  const { agentId, kind, key, before } = gridChanges;
  const undone = await tx.db
    .selectDistinctOn([agentId, kind, key], { agentId, kind, key, value: before })
    .from(gridChanges)
    .where(and(eq(gridChanges.organizationId, tx.organizationId), gt(gridChanges.version, version)))
    .orderBy(agentId, kind, key, asc(gridChanges.version));
  const newcomers = await tx.db
    .select({ id: agents.id })
    .from(agents)
    .where(
      and(
        eq(agents.organizationId, tx.organizationId),
        among(agents.id, distinct(undone.map((edit) => edit.agentId))),
        gt(agents.firstGridVersion, version),
      ),
    );
  const spared = new Set(newcomers.map(({ id }) => id));
  const gone = new Set(undone.filter((edit) => edit.kind === 'WORKFLOW' && !edit.value).map((edit) => edit.key));
  return undone.filter((edit) => !spared.has(edit.agentId) || (edit.kind === 'OVERRIDE' && gone.has(edit.key)));
}
