import { and, lt, or, sql } from 'drizzle-orm';
import { ApiError } from '../../common/errors.ts';
import type { Logger } from '../../common/logger.ts';
import { repeat } from '../../common/repeat.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import { addStep, conversationColumns, freshLease, isRunning, stillRunning, type Turn } from './store.ts';
import { conversations } from './tables.ts';

const TICK_MS = 2000;
const CUT_OFF = 'The server stopped before this turn was finished. Ask again.';

/** Runs this node's turns in the background, and sees to it that every turn on any node comes to an end. */
export class Turns {
  readonly #running = new Map<Turn, Promise<unknown>>();
  readonly #stopping = new AbortController();
  readonly #stopTicking;

  constructor(
    private readonly db: Db,
    private readonly ledger: Ledger,
    private readonly logger: Logger,
  ) {
    const report = (err: unknown) => logger.debug({ err }, 'Cannot look after conversations');
    this.#stopTicking = repeat(TICK_MS, () => this.#tick(), report);
  }

  run(turn: Turn, work: (signal: AbortSignal) => Promise<unknown>) {
    const ended = work(this.#stopping.signal)
      .catch((error) => this.#fail(turn, this.#explain(error)))
      // Its lease then runs out.
      .catch((err) => this.logger.warn({ err }, 'Cannot record that a turn failed'))
      .finally(() => this.#running.delete(turn));
    this.#running.set(turn, ended);
  }

  async close() {
    this.#stopping.abort();
    await Promise.all([this.#stopTicking(), ...this.#running.values()]);
  }

  #explain(err: unknown) {
    if (this.#stopping.signal.aborted) return CUT_OFF;
    if (err instanceof ApiError) return err.message;
    this.logger.error({ err }, 'A turn of the configuration agent failed');
    return "Something went wrong. The server's log has the cause.";
  }

  #fail(turn: Turn, text: string) {
    return this.ledger.write(turn.organizationId, (tx) => addStep(tx, turn, { kind: 'FAILED', text }));
  }

  async #tick() {
    const own = or(...[...this.#running.keys()].map(stillRunning));
    if (own) await this.db.update(conversations).set({ leaseUntil: freshLease }).where(own);
    const abandoned = await this.db
      .select(conversationColumns)
      .from(conversations)
      .where(and(isRunning, lt(conversations.leaseUntil, sql`now()`)));
    for (const turn of abandoned) await this.#fail(turn, CUT_OFF);
  }
}
