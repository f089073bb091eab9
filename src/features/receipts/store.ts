import { and, eq } from 'drizzle-orm';
import { type Caller, callingAgent, lapse } from '../../auth/caller.ts';
import { ApiError, notFound } from '../../common/errors.ts';
import { distinct, indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Intervention, interventions } from '../interventions/tables.ts';
import { revokedAmong } from '../keys/store.ts';
import { stopReceipts } from './tables.ts';

export interface Receipt {
  interventionId: string;
  agentId: string;
  confirmedAt: Date | null;
}

export type Address = Omit<Receipt, 'confirmedAt'>;

export interface Confirmation {
  caller: Caller;
  interventionId: string;
}

export const isStop = ({ action }: Intervention) => action === 'PAUSE' || action === 'KILL' || action === 'PAUSE_ALL';

export const receiptId = ({ interventionId, agentId }: Address) => `${interventionId}:${agentId}`;

/** When each was confirmed, by the receipt's id. */
export async function readReceipts(db: Db, organizationId: string, addresses: readonly Address[]) {
  const anyOf = (field: keyof Address) =>
    among(stopReceipts[field], distinct(addresses.map((address) => address[field])));
  const rows = await db
    .select()
    .from(stopReceipts)
    .where(and(eq(stopReceipts.organizationId, organizationId), anyOf('interventionId'), anyOf('agentId')));
  return new Map(rows.map((row) => [receiptId(row), row.createdAt]));
}

/** Gives each confirmation its receipt or its error. A repeat changes nothing. */
export async function confirmStops(tx: Transaction, confirmations: readonly Confirmation[]) {
  const { db, organizationId, now } = tx;
  const addressOf = ({ caller, interventionId }: Confirmation) => ({ interventionId, agentId: callingAgent(caller) });
  const named = among(interventions.id, distinct(confirmations.map(({ interventionId }) => interventionId)));
  const [found, confirmed, revoked] = await Promise.all([
    db
      .select()
      .from(interventions)
      .where(and(eq(interventions.organizationId, organizationId), named)),
    readReceipts(db, organizationId, confirmations.map(addressOf)),
    revokedAmong(
      db,
      organizationId,
      confirmations.flatMap(({ caller }) => caller.keyId ?? []),
    ),
  ]);
  const stops = indexBy(found, ({ id }) => id);

  return confirmations.map((confirmation): Receipt | ApiError => {
    const { caller } = confirmation;
    const address = addressOf(confirmation);
    const { interventionId, agentId } = address;
    const lapsed = lapse(caller, revoked.has(caller.keyId ?? ''), now);
    if (lapsed) return lapsed;
    const stop = stops.get(interventionId);
    if (!stop || (stop.agentId ?? agentId) !== agentId) return notFound('intervention', interventionId);
    if (!isStop(stop)) return new ApiError('CONFLICT', `Only a stop can be confirmed; this is a ${stop.action}.`);
    if (!confirmed.has(receiptId(address))) {
      confirmed.set(receiptId(address), now);
      tx.append(stopReceipts, { ...address, organizationId, createdAt: now });
      tx.record({ type: 'STOP_CONFIRMED', actor: caller.actor, subjectId: interventionId, agentId });
    }
    return { ...address, confirmedAt: confirmed.get(receiptId(address)) ?? now };
  });
}
