import type { Entry, Page, Tail, Waiter } from './tail.ts';

type Picked<T> = T | null | undefined | false;

/** One reader of a log: the entries behind its cursor, in order, until the signal fires. With an agent, only its concern. */
export class Follower<E extends Entry> {
  #waiter: Waiter<E> = () => {};

  constructor(
    private readonly tail: Tail<E>,
    private cursor: number,
    private readonly agentId: string | null,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => tail.dismiss(agentId, this.#waiter), { once: true });
  }

  async *pages() {
    for (let page = await this.#nextPage(); page; page = await this.#nextPage()) {
      const entries = this.#take(page);
      if (entries.length > 0) yield entries;
    }
  }

  /** What is `ready`, then what `pick` makes of each entry. No generator, since a stop has thousands of these to wake. */
  select<T>(pick: (entry: E) => Picked<T> | Promise<Picked<T>>, ready: T[] = []): AsyncIterableIterator<T> {
    let entries: E[] = [];
    const selection: AsyncIterableIterator<T> = {
      [Symbol.asyncIterator]: () => selection,
      next: async () => {
        if (ready.length > 0) return { done: false, value: ready.shift() as T };
        for (;;) {
          const entry = entries.shift();
          if (!entry) {
            const page = await this.#nextPage();
            if (!page) return { done: true, value: undefined };
            entries = this.#take(page);
            continue;
          }
          const found = pick(entry);
          const picked = found instanceof Promise ? await found : found;
          if (picked) return { done: false, value: picked };
        }
      },
    };
    return selection;
  }

  #nextPage() {
    if (this.signal.aborted) return undefined;
    if (this.cursor < this.tail.position) return this.tail.pageAfter(this.cursor);
    return new Promise<Page<E> | undefined>((wake) => {
      this.#waiter = wake;
      this.tail.wait(this.agentId, wake);
    });
  }

  #take({ entries, through }: Page<E>) {
    const { cursor, agentId } = this;
    this.cursor = Math.max(cursor, through);
    return entries.filter(
      (entry) => entry.sequence > cursor && (!agentId || !entry.agentId || entry.agentId === agentId),
    );
  }
}
