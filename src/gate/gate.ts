import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Caller, callingAgent } from '../auth/caller.ts';
import { ApiError } from '../common/errors.ts';
import type { Logger } from '../common/logger.ts';
import { groupBy, present } from '../common/maps.ts';
import type { Metrics } from '../common/metrics.ts';
import type { Ledger } from '../db/ledger.ts';
import type { Decision } from '../features/decisions/tables.ts';
import type { Reach } from '../features/flow-sessions/externals.ts';
import { Admission } from './admission.ts';
import { type Answer, catchUp, settleBatch } from './batch.ts';
import {
  type CallInput,
  type CallJob,
  callJob,
  type Decided,
  Deferral,
  type Job,
  type Report,
  screenCalls,
} from './jobs.ts';
import type { Memory } from './memory.ts';
import { Queue, type Waiting } from './queue.ts';
import { inquire } from './slices/flow.ts';
import { forget } from './slices/index.ts';

const shuttingDown = () => new ApiError('UNAVAILABLE', 'The server is shutting down. Try again.');

/** The only way to a decision. Calls that arrive while a batch is in flight form the next one. */
export class Gate {
  readonly #queues = new Map<string, Queue>();
  readonly #memories = new LRUCache<string, Memory>({ max: 1000 });
  readonly #draining = new Set<Promise<void>>();
  /** Calls that wait outside the queue, for an external or for their turn. */
  readonly #deferred = new Set<Waiting>();
  readonly #admission = new Admission();
  #closed = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly logger: Logger,
    private readonly metrics: Metrics,
    private readonly reach: Reach,
  ) {
    // This node's own events need not be read back.
    ledger.on('commit', ({ organizationId, events }) => {
      const memory = this.#memories.peek(organizationId);
      if (memory && events[0]?.sequence === memory.eventSequence + 1) forget(memory, events);
    });
  }

  /**
   * Resolves once the decision is on disk. Calls are decided in the order of this method's calls, except that one
   * which waits for an external is passed by. With `served`, the caller runs the tool and must apply the remedy.
   * With `witnessed`, it runs the tool and applies none. Either way, the agent may not report the result.
   */
  check(caller: Caller, input: CallInput, options?: { served?: boolean; witnessed?: boolean }) {
    const job = callJob(caller, input);
    if (options?.served) job.served = true;
    if (options?.witnessed) job.witnessed = true;
    return this.#submit(job);
  }

  /** No call passes an earlier one of its session. An invalid call is rejected alone. */
  checkInOrder(caller: Caller, inputs: readonly CallInput[]) {
    const latest = new Map<string, CallJob['previous']>();
    return inputs.map((input) => {
      try {
        const job = callJob(caller, input);
        job.previous = latest.get(job.sessionId);
        const answered = this.#submit(job);
        latest.set(job.sessionId, { job, answered });
        return answered;
      } catch (error) {
        return Promise.reject(error);
      }
    });
  }

  report(caller: Caller, report: Report) {
    return this.#submit({ kind: 'report', caller, keyId: caller.keyId, agentId: callingAgent(caller), ...report });
  }

  /** Takes no more work, and finishes what it has, without waiting for any external. */
  async close() {
    this.#closed = true;
    for (const waiting of this.#deferred) this.#finish(waiting, shuttingDown());
    this.#deferred.clear();
    await Promise.all(this.#draining);
  }

  #submit(job: Job) {
    if (this.#closed) throw shuttingDown();
    this.#admission.admit(job);
    return new Promise<Decided>((resolve, reject) => this.#enqueue({ job, resolve, reject }));
  }

  #enqueue(waiting: Waiting) {
    const { organizationId } = waiting.job.caller;
    (this.#queues.get(organizationId) ?? this.#open(organizationId)).add(waiting);
  }

  /** Gets what the call lacks while no lock is held, and queues it again. */
  #defer(waiting: Waiting, { lack }: Deferral) {
    const { job } = waiting;
    if (this.#closed || job.kind !== 'call') return this.#finish(waiting, shuttingDown());
    this.#deferred.add(waiting);
    const resume = () => this.#deferred.delete(waiting) && this.#enqueue(waiting);
    (lack ? inquire(this.reach, job, lack) : present(job.previous).answered).then(resume, resume);
  }

  #finish({ job, resolve, reject }: Waiting, answer: Decided | Error) {
    this.#admission.release(job);
    if (job.kind === 'call') job.settled = true;
    if (answer instanceof Error) reject(answer);
    else resolve(answer);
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
      // The next batch asks for the lock first, so that the database is not idle while this one is answered.
      if (queue.empty) this.#answer(batch, answers);
      else setImmediate(() => this.#answer(batch, answers));
    }
    this.#queues.delete(organizationId);
  }

  #answer(batch: readonly Waiting[], answers: readonly Answer[]) {
    batch.forEach((waiting, i) => {
      const answer = present(answers[i]);
      if (answer instanceof Deferral) this.#defer(waiting, answer);
      else this.#finish(waiting, answer);
    });
    this.metrics.queued.set(this.#admission.total.jobs);
  }

  async #commit(organizationId: string, jobs: readonly Job[]): Promise<Answer[]> {
    const timed = this.metrics.batchSeconds.startTimer();
    try {
      await screenCalls(jobs.filter((job) => job.kind === 'call').filter(({ hash }) => hash === ''));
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
    const made = answers.filter((answer): answer is Decision => 'sequence' in answer && answer.sequence > before);
    for (const [outcome, { length }] of groupBy(new Set(made), ({ outcome }) => outcome)) {
      this.metrics.decisions.inc({ outcome }, length);
    }
  }
}
