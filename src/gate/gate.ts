import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Caller, callingAgent } from '../auth/caller.ts';
import { ApiError } from '../common/errors.ts';
import type { Logger } from '../common/logger.ts';
import { groupBy, present } from '../common/maps.ts';
import type { Metrics } from '../common/metrics.ts';
import type { Ledger } from '../db/ledger.ts';
import type { Decision } from '../features/decisions/tables.ts';
import { type Answer, catchUp, settleBatch } from './batch.ts';
import { type CallInput, callJob, type Job, type Report, screenCalls } from './jobs.ts';
import type { Memory } from './memory.ts';
import { Queue, sizeOf } from './queue.ts';
import { forget } from './slices/index.ts';

const MAX_QUEUED_JOBS = 20_000;
const MAX_QUEUED_SIZE = 64 * 2 ** 20;

/** The only way to a decision. Calls that arrive while a batch is in flight form the next one. */
export class Gate {
  readonly #queues = new Map<string, Queue>();
  readonly #memories = new LRUCache<string, Memory>({ max: 1000 });
  readonly #draining = new Set<Promise<void>>();
  #jobs = 0;
  #size = 0;
  #closed = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly logger: Logger,
    private readonly metrics: Metrics,
  ) {
    // This node's own events need not be read back.
    ledger.on('commit', ({ organizationId, events }) => {
      const memory = this.#memories.peek(organizationId);
      if (memory && events[0]?.sequence === memory.eventSequence + 1) forget(memory, events);
    });
  }

  /** Resolves once the decision is on disk. Calls are decided in the order of this method's calls. */
  check(caller: Caller, input: CallInput) {
    return this.#submit(callJob(caller, input));
  }

  report(caller: Caller, report: Report) {
    return this.#submit({ kind: 'report', caller, keyId: caller.keyId, agentId: callingAgent(caller), ...report });
  }

  /** Takes no more work, and finishes what it has. */
  async close() {
    this.#closed = true;
    await Promise.all(this.#draining);
  }

  #submit(job: Job) {
    if (this.#closed) throw new ApiError('UNAVAILABLE', 'The server is shutting down. Try again.');
    if (this.#jobs >= MAX_QUEUED_JOBS || this.#size >= MAX_QUEUED_SIZE) {
      throw new ApiError('UNAVAILABLE', 'Too many calls are waiting for a decision. Try again shortly.');
    }
    this.#jobs++;
    this.#size += sizeOf(job);
    const { organizationId } = job.caller;
    const queue = this.#queues.get(organizationId) ?? this.#open(organizationId);
    return new Promise<Decision>((resolve, reject) => queue.add({ job, resolve, reject }));
  }

  #open(organizationId: string) {
    const queue = new Queue();
    this.#queues.set(organizationId, queue);
    const draining = this.#drain(organizationId, queue).then(() => void this.#draining.delete(draining));
    this.#draining.add(draining);
    return queue;
  }

  async #drain(organizationId: string, queue: Queue) {
    // Lets the requests that have already arrived join the first batch.
    await nextTurn();
    while (!queue.empty) {
      const batch = queue.nextBatch();
      const answers = await this.#commit(
        organizationId,
        batch.map(({ job }) => job),
      );
      batch.forEach(({ job, resolve, reject }, i) => {
        this.#size -= sizeOf(job);
        const answer = present(answers[i]);
        if (answer instanceof Error) reject(answer);
        else resolve(answer);
      });
      this.#jobs -= batch.length;
      this.metrics.queued.set(this.#jobs);
    }
    this.#queues.delete(organizationId);
  }

  async #commit(organizationId: string, jobs: readonly Job[]): Promise<Answer[]> {
    const timed = this.metrics.batchSeconds.startTimer();
    try {
      await screenCalls(jobs.filter((job) => job.kind === 'call'));
      let before = 0;
      const answers = await this.ledger.write(organizationId, async (tx) => {
        const memory = await catchUp(tx, this.#memories.get(organizationId));
        this.#memories.set(organizationId, memory);
        before = tx.head.decisionSequence;
        return settleBatch(tx, memory, jobs);
      });
      this.#count(answers, before);
      return answers;
    } catch (err) {
      // The batch changed the memory, and may or may not have committed, so it is never run again.
      this.#memories.delete(organizationId);
      this.logger.error({ err, organizationId, calls: jobs.length }, 'A batch failed');
      const refusal = new ApiError('UNAVAILABLE', 'The call could not be recorded, so it must not run. Try again.');
      return jobs.map(() => refusal);
    } finally {
      timed();
    }
  }

  #count(answers: readonly Answer[], before: number) {
    const made = answers.filter((answer): answer is Decision => !(answer instanceof Error) && answer.sequence > before);
    for (const [outcome, { length }] of groupBy(new Set(made), ({ outcome }) => outcome)) {
      this.metrics.decisions.inc({ outcome }, length);
    }
  }
}
