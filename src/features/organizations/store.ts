import { eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { newId } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Transaction } from '../../db/transaction.ts';
import { UNASSIGNED } from '../../engine/grid.ts';
import { startFlowPolicy } from '../flow/store.ts';
import { edit, STARTING_GRID } from '../permissions/entries.ts';
import { editGrid } from '../permissions/store.ts';
import { saveRule } from '../rules/store.ts';
import { draftFromTemplate } from '../rules/templates.ts';
import { BUILT_IN_TOOLS } from '../tools/built-in.ts';
import { addTool } from '../tools/store.ts';
import { type Organization, organizations } from './tables.ts';

export async function readOrganization(db: Db, id: string) {
  const [organization] = await db.select().from(organizations).where(eq(organizations.id, id));
  return present(organization);
}

export async function saveOrganization(tx: Transaction, changes: Partial<Organization>) {
  const [saved] = await tx.db
    .update(organizations)
    .set(changes)
    .where(eq(organizations.id, tx.organizationId))
    .returning();
  return present(saved);
}

/** Creates an organization with what every new one has, and runs `finish` in the same transaction. */
export function foundOrganization<T>(
  ledger: Ledger,
  actor: Actor,
  facts: Pick<Organization, 'name' | 'ownsServer'>,
  finish: (tx: Transaction, organization: Organization) => T | Promise<T>,
) {
  const id = newId('Organization');
  const work = async (tx: Transaction) => {
    const [organization] = await tx.db
      .insert(organizations)
      .values({ ...facts, id, internalDomains: [], createdAt: tx.now })
      .returning();
    tx.record({ type: 'ORGANIZATION_CREATED', actor, subjectId: id, after: { name: facts.name } });
    const assignments = BUILT_IN_TOOLS.map(({ name, description, ...assignment }) => {
      addTool(tx, actor, { name, description, discovered: false });
      return edit('TOOL', name, { ...UNASSIGNED, ...assignment });
    });
    await editGrid(tx, actor, [...STARTING_GRID, ...assignments], { note: 'The starting grid' });
    await saveRule(tx, draftFromTemplate('CREDENTIAL_EXPOSURE'), { author: actor, template: 'CREDENTIAL_EXPOSURE' });
    await startFlowPolicy(tx, actor);
    return finish(tx, present(organization));
  };
  return ledger.write(id, work, { create: true });
}
