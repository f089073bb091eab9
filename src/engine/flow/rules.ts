import type { Arguments } from '../arguments.ts';
import { type FlowPolicy, NOOP, type Rule, type Target } from './policy.ts';
import { selects } from './selector.ts';

/** A call's arguments under the names that the rule uses for them. */
export function argumentsFor({ renamed }: Target, args: Arguments): Arguments {
  if (renamed.length === 0) return args;
  const involved = new Set(renamed.flat());
  return Object.fromEntries([
    ...Object.entries(args).filter(([name]) => !involved.has(name)),
    ...renamed.filter(([, real]) => Object.hasOwn(args, real)).map(([name, real]) => [name, args[real]]),
  ]);
}

export const firstMatch = <T extends Target>(targets: readonly T[], args: Arguments) =>
  targets.find((target) => selects(target.selector, argumentsFor(target, args)));

export interface Coverage {
  /** Where the first rule comes from. `noop` is a catch-all that restricts nothing. */
  by: 'root' | 'battery' | 'catch-all' | 'noop' | 'none';
  /** The rules that a call can reach, in the order they are tried. */
  rules: readonly Rule[];
}

export function coverage({ index, catchAll }: FlowPolicy, tool: string, upstreamName?: string | null): Coverage {
  const all = [...index.about({ tool, upstreamName }), ...(catchAll ? [catchAll] : [])];
  const last = all.findIndex(({ selector }) => selector.length === 0);
  const rules = last < 0 ? all : all.slice(0, last + 1);
  const [first] = rules;
  if (!first) return { by: 'none', rules };
  if (first !== catchAll) return { by: first.origin, rules };
  const hasFloor = first.delta.trust ?? first.requires.trust ?? first.requires.audience;
  return { by: first.annotator?.binding.builtin === NOOP && !hasFloor ? 'noop' : 'catch-all', rules };
}
