import { type Caller, lapse } from '../auth/caller.ts';
import { ApiError } from '../common/errors.ts';
import type { Logger } from '../common/logger.ts';
import { distinct, indexBy } from '../common/maps.ts';
import type { Metrics } from '../common/metrics.ts';
import { among } from '../db/columns.ts';
import type { Database } from '../db/database.ts';
import { type Ledger, WAKE_CHANNEL } from '../db/ledger.ts';
import { readEvents } from '../db/logs.ts';
import { type Event, ledgers } from '../db/tables.ts';
import { readDecisions } from '../features/decisions/store.ts';
import type { Decision } from '../features/decisions/tables.ts';
import { recentlyRevoked } from '../features/keys/store.ts';
import { Feed } from './feed.ts';

interface Connection {
  caller: Caller;
  close(reason: ApiError): void;
}

const POLL_MS = 500;

/** A node that cannot read the log for this long could be missing a stop. */
const BLIND_MS = 5000;

/** A poll sees only recent revocations, so a node that was frozen for this long could be missing one. */
const FROZEN_MS = 60_000;

/** This node's live view of the logs, and the long-lived connections that depend on it. */
export class Streams {
  readonly events: Feed<Event>;
  readonly decisions: Feed<Decision>;
  readonly #connections = new Set<Connection>();
  readonly #timer = setInterval(() => this.#tick(), POLL_MS).unref();
  /** Ticks since a poll last succeeded. Counting them, a node that was only frozen is not taken for blind. */
  #missed = 0;
  #tickedAt = Date.now();
  #polling = false;

  constructor(
    private readonly database: Database,
    ledger: Ledger,
    private readonly logger: Logger,
    private readonly metrics: Metrics,
  ) {
    const { db } = database;
    const heads = (field: 'eventSequence' | 'decisionSequence') => async (ids: readonly string[]) => {
      const rows = await db
        .select()
        .from(ledgers)
        .where(among(ledgers.organizationId, distinct(ids)));
      const byId = indexBy(rows, ({ organizationId }) => organizationId);
      return ids.map((id) => byId.get(id)?.[field] ?? 0);
    };
    this.events = new Feed({ heads: heads('eventSequence'), read: (range) => readEvents(db, range) });
    this.decisions = new Feed({ heads: heads('decisionSequence'), read: (range) => readDecisions(db, range) });

    ledger.on('commit', ({ organizationId, events, head }) => {
      const through = head.eventSequence;
      this.events.tailOf(organizationId)?.push({ after: through - events.length, through, entries: events });
      this.#wake(this.events, organizationId, through);
      this.#wake(this.decisions, organizationId, head.decisionSequence);
    });
    if (database.shared) this.#listen();
  }

  /** Calls `close` when the caller's key lapses or this node loses the log. Returns the way to detach. */
  attach(caller: Caller, close: Connection['close']) {
    const connection = { caller, close };
    this.metrics.connections.set(this.#connections.add(connection).size);
    return () => this.#detach(connection);
  }

  close() {
    clearInterval(this.#timer);
    this.#drop(() => new ApiError('UNAVAILABLE', 'The server is shutting down. Connect again.'));
  }

  /** A notification only saves waiting for the poll, so its loss does no harm. */
  #listen() {
    this.database.sql
      .listen(WAKE_CHANNEL, (payload) => {
        const [organizationId = '', head] = payload.split(' ');
        this.#wake(this.events, organizationId, Number(head));
      })
      .catch((err) => this.logger.warn({ err }, 'Cannot LISTEN; events of other nodes will arrive by polling'));
  }

  #wake(feed: Feed<Event> | Feed<Decision>, organizationId: string, head: number) {
    // The poll reads again whatever fails here.
    feed
      .tailOf(organizationId)
      ?.advance(head)
      .catch(() => {});
  }

  #tick() {
    const frozen = Date.now() - this.#tickedAt > FROZEN_MS;
    this.#tickedAt = Date.now();
    if (this.#connections.size === 0) {
      this.#missed = 0;
    } else if (frozen || ++this.#missed * POLL_MS > BLIND_MS) {
      // Or clients that reconnect at once would keep the count up, and the node would never poll again.
      this.#missed = 0;
      this.#drop(() => new ApiError('UNAVAILABLE', 'This server cannot read the log. Connect again.'));
    } else if (!this.#polling) {
      void this.#poll();
    }
  }

  async #poll() {
    this.#polling = true;
    try {
      const organizationIds = distinct([...this.#connections].map(({ caller }) => caller.organizationId));
      const revoked = await recentlyRevoked(this.database.db, organizationIds);
      const now = new Date();
      this.#drop((caller) => lapse(caller, revoked.has(caller.keyId ?? ''), now));
      await this.events.poll();
      this.#missed = 0;
      // Not awaited: a busy decision log must not hold up the next look for stops.
      this.decisions.poll().catch(() => {});
    } catch (err) {
      if (this.#missed <= 1) this.logger.warn({ err }, 'Cannot read the log');
    } finally {
      this.#polling = false;
    }
  }

  #drop(why: (caller: Caller) => ApiError | undefined) {
    for (const connection of this.#connections) {
      const reason = why(connection.caller);
      if (!reason) continue;
      this.#detach(connection);
      connection.close(reason);
    }
  }

  #detach(connection: Connection) {
    this.#connections.delete(connection);
    this.metrics.connections.set(this.#connections.size);
  }
}
