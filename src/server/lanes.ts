import { ApiError } from '../common/errors.ts';
import { getOrCreate } from '../common/maps.ts';

const AT_ONCE = 4;
const MAX_WAITING = 1000;

/** Runs a few operations of each agent at a time, so that no agent fills the pool or the line for the lock. */
export class Lanes {
  readonly #lanes = new Map<string, { running: number; waiting: (() => void)[] }>();

  async run<T>(agentId: string, task: () => Promise<T>): Promise<T> {
    const lane = getOrCreate(this.#lanes, agentId, () => ({ running: 0, waiting: [] as (() => void)[] }));
    if (lane.waiting.length >= MAX_WAITING) {
      throw new ApiError('UNAVAILABLE', "Too many of this agent's requests are waiting. Try again shortly.");
    }
    if (lane.running < AT_ONCE) lane.running++;
    else await new Promise<void>((resolve) => lane.waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = lane.waiting.shift();
      if (next) next();
      else if (--lane.running === 0) this.#lanes.delete(agentId);
    }
  }
}
