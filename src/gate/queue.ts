import type { Decided, Job } from './jobs.ts';

export interface Waiting {
  job: Job;
  resolve(decision: Decided): void;
  reject(error: Error): void;
}

const BATCH_JOBS = 1000;
const BATCH_SIZE = 4 * 2 ** 20;

export const sizeOf = (job: Job) => (job.kind === 'call' ? job.json.length : 0);

/** One organization's waiting jobs. */
export class Queue {
  readonly #waiting: Waiting[] = [];

  get empty() {
    return this.#waiting.length === 0;
  }

  add(waiting: Waiting) {
    this.#waiting.push(waiting);
  }

  /** Capped, because a stop may have to wait for one batch. */
  nextBatch() {
    let count = 0;
    let size = 0;
    for (const { job } of this.#waiting) {
      size += sizeOf(job);
      if (++count >= BATCH_JOBS || size >= BATCH_SIZE) break;
    }
    return this.#waiting.splice(0, count);
  }
}
