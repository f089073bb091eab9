import { authorize, lapse } from '../auth/caller.ts';
import type { Scope } from '../auth/scopes.ts';
import type { Transaction } from '../db/transaction.ts';
import { revokedAmong } from '../features/keys/store.ts';
import type { Context } from './context.ts';

/**
 * Runs a caller's write under the organization's lock, where the key is checked once more.
 * `work` must read through `tx.db`: on the embedded database, `ctx.db` would wait for it forever.
 */
export function change<T>(ctx: Context, scope: Scope, work: (tx: Transaction) => Promise<T>) {
  const { caller } = ctx;
  authorize(caller, scope);
  const checked = async (tx: Transaction) => {
    const revoked = caller.keyId !== null && (await revokedAmong(tx.db, tx.organizationId, [caller.keyId])).size > 0;
    const refusal = lapse(caller, revoked, tx.now);
    if (refusal) throw refusal;
    return work(tx);
  };
  return ctx.ledger.write(caller.organizationId, checked, { urgent: scope === 'agents:stop' });
}
