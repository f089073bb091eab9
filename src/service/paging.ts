import { badInput } from '../common/errors.ts';
import type { Maybe } from '../common/validate.ts';
import { parseCursor } from '../streams/feed.ts';

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 100;

export interface PageArgs {
  first?: Maybe<number>;
  after?: Maybe<string>;
}

export interface Slice<T> {
  nodes: readonly T[];
  hasNextPage: boolean;
}

/** Lazy, so that a query pays only for what it selects. */
export interface Page<T> {
  hasPreviousPage: boolean;
  slice(): Promise<Slice<T>>;
  count(): Promise<number>;
  cursorOf(node: T): string;
}

export function pageSize({ first }: PageArgs) {
  const size = first ?? DEFAULT_PAGE_SIZE;
  if (size < 0 || size > MAX_PAGE_SIZE) throw badInput('first', `must be from 0 to ${MAX_PAGE_SIZE}`);
  return size;
}

interface Source<T> {
  /** Up to `limit` nodes behind the cursor. */
  read(limit: number): Promise<readonly T[]>;
  count(): Promise<number>;
  cursorOf(node: T): string;
}

export function pageFrom<T>(args: PageArgs, { read, count, cursorOf }: Source<T>): Page<T> {
  const size = pageSize(args);
  let slice: Promise<Slice<T>> | undefined;
  return {
    hasPreviousPage: Boolean(args.after),
    slice: () => {
      slice ??= read(size + 1).then((nodes) => ({ nodes: nodes.slice(0, size), hasNextPage: nodes.length > size }));
      return slice;
    },
    count,
    cursorOf,
  };
}

/** For a list in the order of a score, whose cursors are ranks. */
export function pageByRank<T>(
  args: PageArgs,
  read: (offset: number, limit: number) => Promise<readonly T[]>,
  count: () => Promise<number>,
) {
  const offset = args.after ? parseCursor(args.after) : 0;
  let nodes: readonly T[] = [];
  return pageFrom<T>(args, {
    async read(limit) {
      nodes = await read(offset, limit);
      return nodes;
    },
    count,
    cursorOf: (node) => String(offset + nodes.indexOf(node) + 1),
  });
}

/** The cursor of a list that is ordered by text. */
export const keyCursor = (key: unknown) => `c:${key}`;

export function parseKeyCursor(cursor: string) {
  if (!cursor.startsWith('c:')) throw badInput('after', 'is not a cursor of this list');
  return cursor.slice(2);
}

/** Pages through a short list that is read whole, in the order of its keys. */
export function pageOfList<T>(args: PageArgs, readAll: () => Promise<readonly T[]>, keyOf: (node: T) => string) {
  const after = args.after ? parseKeyCursor(args.after) : '';
  let all: Promise<readonly T[]> | undefined;
  const list = () => {
    all ??= readAll();
    return all;
  };
  return pageFrom<T>(args, {
    read: async (limit) =>
      (await list())
        .filter((node) => keyOf(node) > after)
        .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
        .slice(0, limit),
    count: async () => (await list()).length,
    cursorOf: (node) => keyCursor(keyOf(node)),
  });
}

/** The same page, with other nodes in the place of its own. */
export function mapPage<T, U>(page: Page<T>, convert: (node: T) => U | Promise<U>): Page<U> {
  const cursors = new Map<U, string>();
  const converted = async (node: T) => {
    const result = await convert(node);
    cursors.set(result, page.cursorOf(node));
    return result;
  };
  let slice: Promise<Slice<U>> | undefined;
  return {
    ...page,
    slice: () => {
      slice ??= page.slice().then(async (own) => ({ ...own, nodes: await Promise.all(own.nodes.map(converted)) }));
      return slice;
    },
    cursorOf: (node) => cursors.get(node) ?? '',
  };
}
