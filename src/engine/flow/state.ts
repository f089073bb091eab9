import { distinct } from '../../common/maps.ts';
import { combine, type Label, NOBODY } from './label.ts';
import type { FlowPolicy } from './policy.ts';
import { own } from './source.ts';

/** Plain JSON. Steps give a new value, or the very same one if nothing changed. */
export interface Trajectory {
  label: Label;
  recorded: readonly string[];
  /** For each effect, how many calls in flight hold it. */
  reserved: Readonly<Record<string, number>>;
}

export type CallOutcome = 'success' | 'failure' | 'unknown';

/** Placeholders can add a clause with every call. Past this many entries the audience becomes nobody. */
const MAX_ENTRIES = 1000;

export function narrow({ trustChain }: FlowPolicy, label: Label, delta: Partial<Label>): Label {
  const next = combine(trustChain, label, delta);
  const isTooLarge = next !== label && next.audience.length > 1 && next.audience.flat().length > MAX_ENTRIES;
  return isTooLarge ? { ...next, audience: NOBODY } : next;
}

export const start = (policy: FlowPolicy): Trajectory => ({ label: policy.startingLabel, recorded: [], reserved: {} });

function count({ reserved }: Trajectory, effects: readonly string[], step: number) {
  const changed = effects.map((effect) => [effect, (own(reserved, effect) ?? 0) + step] as const);
  return Object.fromEntries([...new Map([...Object.entries(reserved), ...changed])].filter(([, held]) => held > 0));
}

/** Lets a call go: reserves its effects, and combines in the label of the offer that was taken. */
export function release(policy: FlowPolicy, state: Trajectory, effects: readonly string[], label: Partial<Label>) {
  const next = narrow(policy, state.label, label);
  if (next === state.label && effects.length === 0) return state;
  return { ...state, label: next, reserved: count(state, effects, 1) } satisfies Trajectory;
}

/** Call it once for a released call, with the effects that were reserved. */
export function settle(state: Trajectory, effects: readonly string[], outcome: CallOutcome): Trajectory {
  if (outcome === 'unknown' || effects.length === 0) return state;
  const recorded = outcome === 'success' ? distinct([...state.recorded, ...effects]).sort() : state.recorded;
  return { ...state, recorded, reserved: count(state, effects, -1) };
}
