import { sha256 } from '../common/hash.ts';
import type { Logger } from '../common/logger.ts';
import type { Database } from '../db/database.ts';

const CHANNEL = 'checkrein_mcp_cancel';

/** Names one request of one client, on every node alike. */
export const ticketOf = (keyId: string | null, clientId: string, requestId: unknown) =>
  sha256(JSON.stringify([keyId, clientId, requestId]));

/** Before 2026-07-28 a client cancels with a request of its own, which any node may get. This takes it to the call. */
export class Cancellations {
  readonly #calls = new Map<string, () => void>();

  constructor(
    private readonly database: Database,
    logger: Logger,
  ) {
    if (!database.shared) return;
    database.sql
      .listen(CHANNEL, (ticket) => this.#calls.get(ticket)?.())
      .catch((err) => logger.warn({ err }, 'Cannot LISTEN; a cancellation sent to another node will not arrive'));
  }

  /** Returns the way to stop expecting it. */
  expect(ticket: string, cancel: () => void) {
    this.#calls.set(ticket, cancel);
    return () => this.#calls.delete(ticket);
  }

  async cancel(ticket: string) {
    const cancel = this.#calls.get(ticket);
    if (cancel) cancel();
    else if (this.database.shared) await this.database.sql.notify(CHANNEL, ticket);
  }
}
