import { EventEmitter } from 'node:events';
import type postgres from 'postgres';
import { present } from '../common/maps.ts';
import type { Database } from './database.ts';
import type { Head } from './tables.ts';
import { Transaction } from './transaction.ts';
import { Turns } from './turns.ts';

export const WAKE_CHANNEL = 'checkrein';

/** How long a node may sit on the lock in silence before PostgreSQL cuts it off. */
const STALL_MS = 5000;
const STALL_LIMIT = `${STALL_MS}ms`;

interface WriteOptions {
  /** Goes ahead of this node's other waiting writes. For stops. */
  urgent?: boolean;
  /** The organization is new. */
  create?: boolean;
}

type Hook = (tx: Transaction) => Promise<void>;

/** The only way to write: one transaction at a time in each organization, across all nodes. */
export class Ledger extends EventEmitter<{ commit: [Transaction] }> {
  // Waiting here rather than in the database keeps a busy organization to one connection.
  readonly #turns = new Turns();
  readonly #hooks: Hook[] = [];

  constructor(private readonly database: Database) {
    super();
  }

  /** Adds a last step to every write, for what must commit together with its events. */
  beforeCommit(hook: Hook) {
    this.#hooks.push(hook);
  }

  write<T>(organizationId: string, work: (tx: Transaction) => Promise<T>, options: WriteOptions = {}): Promise<T> {
    return this.#turns.take(organizationId, options.urgent ?? false, async () => {
      const sql = await this.database.sql.reserve();
      try {
        const tx = await this.#lock(sql, organizationId, options);
        const result = await work(tx);
        for (const hook of this.#hooks) await hook(tx);
        await tx.awaitAhead();
        await this.#commit(sql, tx);
        this.emit('commit', tx);
        return result;
      } catch (error) {
        // If this fails too, the connection is gone and the server has rolled back.
        await sql`rollback`.catch(() => {});
        throw error;
      } finally {
        sql.release();
      }
    });
  }

  async #lock(sql: postgres.ReservedSql, organizationId: string, { create }: WriteOptions) {
    // The outer select runs after the wait for the lock, so its clock is current.
    const locked = sql<(Head & { now: number })[]>`
      select organization_id as "organizationId",
        event_sequence::float8 as "eventSequence", event_hash as "eventHash",
        decision_sequence::float8 as "decisionSequence", decision_hash as "decisionHash",
        floor(extract(epoch from greatest(clock, clock_timestamp())) * 1000)::float8 as now,
        set_config('idle_in_transaction_session_timeout', ${STALL_LIMIT}, true),
        case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end
      from (select * from ledgers where organization_id = ${organizationId} for update) as ledger`;
    const watch = setInterval(() => this.#cutOffStalled(), STALL_MS);
    try {
      await sql.batch([
        sql`begin isolation level read committed`,
        ...(create ? [sql`insert into ledgers (organization_id) values (${organizationId})`] : []),
        locked,
      ]);
    } finally {
      clearInterval(watch);
    }
    const head = present((await locked)[0]);
    return new Transaction(sql, this.database.on(sql), head, new Date(head.now));
  }

  /** PostgreSQL has no time-out for a node that falls silent in the middle of a statement, so one that waits ends it. */
  #cutOffStalled() {
    this.database.sql`
      select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and application_name = current_setting('application_name')
        and state = 'active' and wait_event_type = 'Client' and state_change < now() - ${STALL_LIMIT}::text::interval
        and pid in (select unnest(pg_blocking_pids(pid)) from pg_stat_activity where wait_event_type = 'Lock')`
      // The wait goes on, and so do these attempts.
      .catch(() => {});
  }

  #commit(sql: postgres.ReservedSql, tx: Transaction) {
    const { head, organizationId } = tx;
    const wakeOthers = this.database.shared && tx.events.length > 0;
    return sql.batch([
      ...tx.statements(),
      sql`
        update ledgers set event_sequence = ${head.eventSequence}, event_hash = ${head.eventHash},
          decision_sequence = ${head.decisionSequence}, decision_hash = ${head.decisionHash},
          clock = ${tx.now.toISOString()}
        where organization_id = ${organizationId}`,
      ...(wakeOthers ? [sql`select pg_notify(${WAKE_CHANNEL}, ${`${organizationId} ${head.eventSequence}`})`] : []),
      sql`commit`,
    ]);
  }
}
