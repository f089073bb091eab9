import { ApiError } from '../common/errors.ts';
import { getOrCreate } from '../common/maps.ts';
import type { Job } from './jobs.ts';
import { sizeOf } from './queue.ts';

interface Load {
  jobs: number;
  size: number;
}

const FULL: Load = { jobs: 20_000, size: 64 * 2 ** 20 };

/** Once the node is full, an agent that has less than this waiting is still let in, up to the reserve. */
const MODEST: Load = { jobs: 100, size: 2 ** 20 };
const WITH_RESERVE: Load = { jobs: 30_000, size: 96 * 2 ** 20 };

const below = (load: Load, limit: Load) => load.jobs < limit.jobs && load.size < limit.size;

/** Bounds what waits on this node, so that one agent's flood is refused before any other's call. */
export class Admission {
  readonly total: Load = { jobs: 0, size: 0 };
  readonly #byAgent = new Map<string, Load>();

  admit(job: Job) {
    const own = this.#byAgent.get(job.agentId);
    if (!below(this.total, own && !below(own, MODEST) ? FULL : WITH_RESERVE)) {
      throw new ApiError('UNAVAILABLE', 'Too many calls are waiting for a decision. Try again shortly.');
    }
    this.#add(job, 1);
  }

  release(job: Job) {
    this.#add(job, -1);
  }

  #add(job: Job, sign: 1 | -1) {
    const own = getOrCreate(this.#byAgent, job.agentId, () => ({ jobs: 0, size: 0 }));
    for (const load of [own, this.total]) {
      load.jobs += sign;
      load.size += sign * sizeOf(job);
    }
    if (own.jobs === 0) this.#byAgent.delete(job.agentId);
  }
}
