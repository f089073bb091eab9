import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import type postgres from 'postgres';
import type { Actor } from '../auth/caller.ts';
import { logId } from '../common/ids.ts';
import { getOrCreate } from '../common/maps.ts';
import { bulkInsert } from './bulk.ts';
import { chainHash, HASH_FORMAT } from './chain.ts';
import type { Db } from './database.ts';
import type { EventType } from './event-types.ts';
import { type Event, events, type Head } from './tables.ts';

interface NewEvent {
  type: EventType;
  actor: Actor;
  subjectId: string;
  agentId?: string | null;
  before?: unknown;
  after?: unknown;
}

const TEXT_ARRAY = 1009;

const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

/** A write in one organization, under its lock. */
export class Transaction {
  readonly organizationId: string;
  readonly events: Event[] = [];
  readonly #appended = new Map<PgTable, Record<string, unknown>[]>();
  #ahead: Promise<unknown> | undefined;

  constructor(
    private readonly connection: postgres.ReservedSql,
    readonly db: Db,
    /** Moves as entries are chained. */
    readonly head: Head,
    /** The database's clock, never earlier than that of the write before. */
    readonly now: Date,
  ) {
    this.organizationId = head.organizationId;
  }

  /** Inserts any number of rows with one statement. */
  async insert<T extends PgTable>(table: T, rows: readonly T['$inferSelect'][]) {
    if (rows.length > 0) await bulkInsert(this.connection, table, rows);
  }

  /** Inserts a row together with the commit. Reads in this transaction do not see it. */
  append<T extends PgTable>(table: T, row: T['$inferSelect']) {
    getOrCreate(this.#appended, table as PgTable, (): Record<string, unknown>[] => []).push(row);
  }

  /** Adds an event to the audit log. */
  record({ type, actor, subjectId, agentId = null, before, after }: NewEvent): Event {
    const { organizationId, head, now } = this;
    const sequence = ++head.eventSequence;
    const event: Event = {
      organizationId,
      sequence,
      id: logId('Event', organizationId, sequence, now),
      createdAt: now,
      type,
      actor,
      actorId: actor.id,
      subjectId,
      agentId,
      before: asStored(before),
      after: asStored(after),
      hashFormat: HASH_FORMAT,
      hash: '',
    };
    event.hash = head.eventHash = chainHash(head.eventHash, events, event);
    this.events.push(event);
    this.append(events, event);
    return event;
  }

  /** Inserts now what was appended, for a statement that has to see it. */
  async flush() {
    await Promise.all(this.statements());
  }

  /** Lets the database insert what was appended while this process goes on. */
  async sendAhead() {
    this.#ahead = Promise.all([this.#ahead, this.flush()]);
    // A failure is thrown by `awaitAhead`.
    this.#ahead.catch(() => {});
    await nextTurn();
  }

  /** Before the commit. The last part is sent too, so that the database has it to work on meanwhile. */
  async awaitAhead() {
    if (this.#ahead) await Promise.all([this.#ahead, this.flush()]);
  }

  /** A parameter that names its type, which spares an unprepared statement a round trip. */
  texts(values: readonly (string | null)[]) {
    return sql.param(this.connection.typed(values, TEXT_ARRAY));
  }

  /** Takes the inserts that have yet to be sent. */
  statements() {
    const inserts = [...this.#appended].map(([table, rows]) => bulkInsert(this.connection, table, rows));
    this.#appended.clear();
    return inserts;
  }
}
