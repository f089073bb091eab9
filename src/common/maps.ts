interface Store<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

export function getOrCreate<K, V>(store: Store<K, NoInfer<V>>, key: K, create: (key: K) => V): V {
  let value = store.get(key);
  if (value === undefined) {
    value = create(key);
    store.set(key, value);
  }
  return value;
}

/** Gives the same result for the same object, for as long as that object lives. */
export function memoize<K extends object, V>(derive: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => getOrCreate(results, key, derive);
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), (): T[] => []).push(item);
  return groups;
}

export const indexBy = <T, K>(items: readonly T[], keyOf: (item: T) => K) =>
  new Map(items.map((item) => [keyOf(item), item]));

export const distinct = <T>(items: Iterable<T>) => [...new Set(items)];

/** For a value whose absence is a fault in the program, not in its input. */
export function present<T>(value: T | null | undefined): T {
  if (value === null || value === undefined) throw new Error('A value that must exist is missing.');
  return value;
}
