import { isDeepStrictEqual } from 'node:util';

/** The given fields that differ from the current ones, as an event records them. Undefined if none does. */
export function differences<T extends object>(current: T, given: { [K in keyof T]?: T[K] | undefined }) {
  const names = (Object.keys(given) as (keyof T)[]).filter(
    (name) => given[name] !== undefined && !isDeepStrictEqual(given[name], current[name]),
  );
  const pick = (from: typeof given) => Object.fromEntries(names.map((name) => [name, from[name]])) as Partial<T>;
  return names.length > 0 ? { before: pick(current), after: pick(given) } : undefined;
}
