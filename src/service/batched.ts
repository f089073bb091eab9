import DataLoader from 'dataloader';
import { memoize } from '../common/maps.ts';
import type { Context } from './context.ts';

/**
 * Turns a read of many keys into a read of one, batched within an operation. Nothing is cached,
 * so neither a later mutation nor a later event of a subscription sees an old value.
 */
export function batched<K, V>(read: (ctx: Context, keys: readonly K[]) => Promise<readonly V[]>) {
  const loaderOf = memoize((ctx: Context) => new DataLoader((keys: readonly K[]) => read(ctx, keys), { cache: false }));
  return (ctx: Context, key: K) => loaderOf(ctx).load(key);
}
