import DataLoader from 'dataloader';
import type { Caller } from '../auth/caller.ts';
import { badInput } from '../common/errors.ts';
import { getOrCreate } from '../common/maps.ts';
import type { Maybe } from '../common/validate.ts';
import type { Range } from '../db/logs.ts';
import { Follower } from './follower.ts';
import { type Entry, Tail } from './tail.ts';

interface Source<E> {
  /** The last sequence number of each organization's log. */
  heads(organizationIds: readonly string[]): Promise<number[]>;
  read(range: Range): Promise<readonly E[]>;
}

/** Follows only what concerns the whole organization. */
export const NO_AGENT = 'none';

export function parseCursor(cursor: string) {
  if (!/^\d{1,15}$/.test(cursor)) throw badInput('after', 'is not a cursor of this list');
  return Number(cursor);
}

/** One kind of log, with a tail for each organization in which somebody follows it. */
export class Feed<E extends Entry> {
  readonly #open = new Map<string, { tail: Tail<E>; followers: number }>();
  readonly #heads: DataLoader<string, number>;

  constructor(private readonly source: Source<E>) {
    this.#heads = new DataLoader(source.heads, { cache: false });
  }

  tailOf(organizationId: string) {
    return this.#open.get(organizationId)?.tail;
  }

  /** Without a cursor it starts now. The start is fixed when this resolves, so state read afterwards misses no change. */
  async follow(
    { caller, signal }: { caller: Caller; signal: AbortSignal },
    after: Maybe<string>,
    agentId: string | null,
  ) {
    const { organizationId } = caller;
    const given = typeof after === 'string' ? parseCursor(after) : undefined;
    const head = await this.#heads.load(organizationId);
    if (given !== undefined && given > head) throw badInput('after', 'lies beyond the end of the log');
    const open = getOrCreate(this.#open, organizationId, () => ({
      tail: new Tail(head, (after, through) => this.source.read({ organizationId, after, through })),
      followers: 0,
    }));
    open.followers++;
    const release = () => {
      if (--open.followers === 0) this.#open.delete(organizationId);
    };
    if (signal.aborted) release();
    else signal.addEventListener('abort', release, { once: true });
    return new Follower(open.tail, given ?? head, agentId, signal);
  }

  async poll() {
    await Promise.all([...this.#open].map(async ([id, { tail }]) => tail.advance(await this.#heads.load(id))));
  }
}
