import { z } from 'zod';
import type { ErasureCheck, Link } from '../../db/chain.ts';

/** The first and the last of consecutive sequence numbers. */
type Run = [first: number, last: number];

export function runsOf(sequences: readonly number[]) {
  const runs: Run[] = [];
  for (const sequence of sequences.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.[1] === sequence - 1) run[1] = sequence;
    else runs.push([sequence, sequence]);
  }
  return runs;
}

const loggedSchema = z.object({ sequences: z.array(z.tuple([z.number(), z.number()])) });

/** What the events that it has been shown say was erased. */
export class Erasures {
  readonly #runs = new Map<number, Run[]>();

  note({ type, sequence, after }: Link) {
    if (type === 'ARGUMENTS_ERASED') this.#runs.set(sequence, loggedSchema.safeParse(after).data?.sequences ?? []);
  }

  readonly cover: ErasureCheck = (event, decision) =>
    this.#runs.get(event)?.some(([first, last]) => first <= decision && decision <= last) ?? false;
}
