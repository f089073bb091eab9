import { groupBy } from '../common/maps.ts';
import type { Decided, Job } from './jobs.ts';

export interface Waiting {
  job: Job;
  resolve(decision: Decided): void;
  reject(error: Error): void;
}

const SMALL_BATCH = 16;
const BATCH_JOBS = 500;
const BATCH_SIZE = 4 * 2 ** 20;

export const sizeOf = (job: Job) => (job.kind === 'call' ? job.json.length : 0);

/** Each agent's first job, then each one's second, and so on. */
function inTurns(waiting: readonly Waiting[]) {
  const taken = new Map<string, number>();
  const turns = groupBy(waiting, ({ job: { agentId } }) => {
    const turn = taken.get(agentId) ?? 0;
    taken.set(agentId, turn + 1);
    return turn;
  });
  return [...turns.values()].flat();
}

function fitting(waiting: readonly Waiting[], most: number) {
  let count = 0;
  let size = 0;
  for (const { job } of waiting) {
    size += sizeOf(job);
    if (++count >= most || size >= BATCH_SIZE) break;
  }
  return count;
}

/** One organization's waiting jobs. */
export class Queue {
  #waiting: Waiting[] = [];
  #lastCount = BATCH_JOBS;

  get empty() {
    return this.#waiting.length === 0;
  }

  add(waiting: Waiting) {
    this.#waiting.push(waiting);
  }

  /** Capped, because a stop may have to wait for one batch. In a backlog the agents take turns, each in its own order. */
  nextBatch() {
    if (fitting(this.#waiting, BATCH_JOBS) < this.#waiting.length) this.#waiting = inTurns(this.#waiting);
    // Batches of even size let the database work on one while this process answers the other.
    const even = Math.max(SMALL_BATCH, (this.#waiting.length + this.#lastCount) / 2);
    this.#lastCount = fitting(this.#waiting, Math.min(even, BATCH_JOBS));
    return this.#waiting.splice(0, this.#lastCount);
  }
}
