import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ProtocolError } from '@modelcontextprotocol/client';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Connection } from './connection.ts';
import { describe, Fault, NotDelivered } from './failures.ts';
import { findServer, recordCheck } from './store.ts';
import type { McpServer } from './tables.ts';

interface Parts {
  db: Db;
  ledger: Ledger;
  dial(): Connection;
  onError(error: unknown): void;
}

/** An upstream that announces changes without end is read no more often than this. */
const SETTLE_MS = 100;
const MAX_ATTEMPTS = 3;

/** This node's tie to one upstream: a connection, made when it is needed, and the checks that keep the record true. */
export class Link {
  #connection?: Connection | undefined;
  /** The connection whose list has been looked at, and which may therefore carry calls. */
  #checked?: Connection | undefined;
  #problem = '';
  #running?: Promise<void> | undefined;
  #queued?: Promise<void> | undefined;
  #retired = false;

  constructor(
    readonly server: McpServer,
    private readonly parts: Parts,
  ) {}

  async connected(signal: AbortSignal) {
    if (this.#checked && !this.#checked.stale) return this.#checked;
    const waiting = new AbortController();
    const cancelled = signal.aborted || once(signal, 'abort', { signal: waiting.signal });
    await Promise.race([this.#running ?? this.check(), cancelled]).finally(() => waiting.abort());
    if (signal.aborted) throw new NotDelivered('The call was cancelled.');
    if (!this.#checked) throw new NotDelivered(this.#problem || 'The connection closed.');
    return this.#checked;
  }

  /** Connects if need be, reads the tools and records what it found, starting no earlier than now. */
  check(): Promise<void> {
    if (!this.#running) {
      this.#running = this.#check().finally(() => {
        this.#running = undefined;
      });
      return this.#running;
    }
    this.#queued ??= Promise.allSettled([this.#running, sleep(SETTLE_MS)]).then(() => {
      this.#queued = undefined;
      return this.#running ?? this.check();
    });
    return this.#queued;
  }

  checkSoon() {
    if (!this.#queued) this.check().catch(this.parts.onError);
  }

  retire() {
    this.#retired = true;
    this.#drop();
  }

  get idle() {
    return Promise.allSettled([this.#running, this.#queued]);
  }

  #drop() {
    this.#connection?.retire();
    this.#connection = this.#checked = undefined;
  }

  async #check() {
    const { db, ledger } = this.parts;
    for (let attempt = 0; attempt < MAX_ATTEMPTS && !this.#retired; attempt++) {
      const server = await findServer(db, this.server);
      if (server?.sealed !== this.server.sealed) return this.retire();
      const found = await this.#read().catch(describe);
      if (this.#retired) return;
      this.#problem = typeof found === 'string' ? found : '';
      if (await ledger.write(server.organizationId, (tx) => recordCheck(tx, server, found))) break;
    }
    this.#checked = this.#connection;
  }

  async #read() {
    if (this.#connection && !this.#connection.stale) {
      try {
        return await this.#connection.list();
      } catch (error) {
        // Anything else may only mean that the upstream has restarted.
        if (error instanceof ProtocolError || error instanceof Fault) throw error;
      }
    }
    this.#drop();
    if (this.#retired) throw new Fault('The connection closed.');
    const connection = this.parts.dial();
    this.#connection = connection;
    await connection
      .open(() => this.checkSoon())
      .catch((error) => {
        this.#drop();
        throw error;
      });
    return connection.list();
  }
}
