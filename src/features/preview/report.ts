import { getOrCreate } from '../../common/maps.ts';
import type { Firing } from '../../engine/rules.ts';
import type { Outcome, Reason } from '../../engine/types.ts';

interface Example {
  decisionId: string;
  /** The draft's reasons, or where it allows, those that it lifts. */
  reasons: readonly Reason[];
}

/** One agent's calls of one tool that flip the same way. */
export interface Flip {
  agentId: string;
  toolName: string;
  from: Outcome;
  to: Outcome;
  count: number;
  examples: Example[];
}

export interface RuleFirings {
  name: string;
  today: number;
  draft: number;
}

export interface Preview {
  replayed: number;
  flipped: number;
  /** Most frequent first. */
  flips: Flip[];
  /** Flipped calls that `flips` had no room for. */
  unlisted: number;
  /** The rules that fire more or less often. */
  firings: RuleFirings[];
  /** Not replayed: the arguments are gone. */
  erased: number;
  /** Not replayed: the outcome rests on what an external would answer. */
  externals: number;
  /** Replayed, but with masks in place of some values. */
  masked: number;
  /** Labels and running calls that were let go to keep memory bounded. */
  forgotten: number;
}

const MAX_FLIPS = 500;
const MAX_EXAMPLES = 3;

/** A copy to keep. A string cut from a page of the log holds the whole page in memory. */
export const detached = <T>(value: T): T => structuredClone(value);

/** Adds up a replay in bounded memory. */
export class Tally {
  readonly counts = { replayed: 0, flipped: 0, unlisted: 0, erased: 0, externals: 0, masked: 0, forgotten: 0 };
  readonly #flips = new Map<string, Flip>();
  readonly #firings = new Map<string, RuleFirings>();

  flip(kind: Omit<Flip, 'count' | 'examples'>, example: Example) {
    this.counts.flipped++;
    const key = `${kind.agentId} ${kind.from} ${kind.to} ${kind.toolName}`;
    if (this.#flips.size >= MAX_FLIPS && !this.#flips.has(key)) {
      this.counts.unlisted++;
      return;
    }
    const flip = this.#flips.get(key) ?? { ...detached(kind), count: 0, examples: [] };
    if (flip.count === 0) this.#flips.set(detached(key), flip);
    if (++flip.count <= MAX_EXAMPLES) flip.examples.push(detached(example));
  }

  fire(side: 'today' | 'draft', fired: readonly Firing[]) {
    for (const { ruleId, name } of fired)
      getOrCreate(this.#firings, ruleId, () => ({ name, today: 0, draft: 0 }))[side]++;
  }

  get preview(): Preview {
    return {
      ...this.counts,
      flips: [...this.#flips.values()].sort((a, b) => b.count - a.count),
      firings: [...this.#firings.values()].filter(({ today, draft }) => today !== draft),
    };
  }
}
