import { getOrCreate } from '../common/maps.ts';

export interface Entry {
  sequence: number;
  /** Null for what concerns every agent. */
  agentId: string | null;
}

/** A stretch of a log. Its numbers may have gaps. */
export interface Page<E> {
  after: number;
  through: number;
  entries: readonly E[];
}

export type Waiter<E> = (page: Page<E> | undefined) => void;

const PAGE_SIZE = 500;
const RECENT_ENTRIES = 2000;
const GROUP = 32;

/** Woken together, followers would advance in step, and none would send until all were ready to. */
async function wakeInGroups<E>(waiters: readonly Waiter<E>[], page: Page<E>) {
  for (const [i, wake] of waiters.entries()) {
    // A tick comes once the group before has run out of promises, and before any other request.
    if (i > 0 && i % GROUP === 0) await new Promise((resolve) => process.nextTick(resolve));
    wake(page);
  }
}

/**
 * The growing end of one organization's log. It reads each new entry once for all its followers.
 * Followers pull, so one that falls behind holds no memory: it catches up from the database.
 */
export class Tail<E extends Entry> {
  readonly #recent: Page<E>[] = [];
  /** By the agent they follow; null for those that follow everything. */
  readonly #waiters = new Map<string | null, Set<Waiter<E>>>();
  #reading: Promise<void> | undefined;

  constructor(
    public position: number,
    private readonly read: (after: number, through: number) => Promise<readonly E[]>,
  ) {}

  /** Resolves once everything up to `head` has been read. */
  async advance(head: number) {
    while (this.position < head) {
      this.#reading ??= this.#readPage(this.position, head)
        .then((page) => this.push(page))
        .finally(() => {
          this.#reading = undefined;
        });
      await this.#reading;
    }
  }

  /** Takes a page that continues the log, and ignores any other. */
  push(page: Page<E>) {
    if (page.after !== this.position || page.through <= page.after) return;
    this.position = page.through;
    this.#recent.push(page);
    while (page.through - (this.#recent[0]?.through ?? page.through) > RECENT_ENTRIES) this.#recent.shift();

    const concerned = new Set(page.entries.map(({ agentId }) => agentId));
    const woken: Waiter<E>[] = [];
    for (const agentId of concerned.has(null) ? [...this.#waiters.keys()] : [null, ...concerned]) {
      for (const waiter of this.#waiters.get(agentId) ?? []) woken.push(waiter);
      this.#waiters.delete(agentId);
    }
    void wakeInGroups(woken, page);
  }

  /** Wakes the waiter once, with the next page that concerns the agent. */
  wait(agentId: string | null, waiter: Waiter<E>) {
    getOrCreate(this.#waiters, agentId, () => new Set<Waiter<E>>()).add(waiter);
  }

  /** Wakes the waiter now, with nothing. */
  dismiss(agentId: string | null, waiter: Waiter<E>) {
    const waiters = this.#waiters.get(agentId);
    if (waiters?.delete(waiter) && waiters.size === 0) this.#waiters.delete(agentId);
    waiter(undefined);
  }

  pageAfter(cursor: number) {
    const page = this.#recent.findLast(({ after }) => after <= cursor);
    return page ?? this.#readPage(cursor, this.position);
  }

  async #readPage(after: number, head: number): Promise<Page<E>> {
    const through = Math.min(head, after + PAGE_SIZE);
    return { after, through, entries: await this.read(after, through) };
  }
}
