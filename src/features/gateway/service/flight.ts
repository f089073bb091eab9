import type { ApiError } from '../../../common/errors.ts';
import type { ApprovalStatus } from '../../../engine/types.ts';
import type { Decision } from '../../decisions/tables.ts';

/**
 * One call, from before its check until its result is on record. It hears of stops and answers from the start,
 * so that none is lost between a decision and the moment when this node learns of that decision.
 */
export class Flight {
  readonly #abort = new AbortController();
  readonly signal = this.#abort.signal;
  readonly #answers = new Map<string, ApprovalStatus>();
  #stop: { sequence: number; reason: ApiError } | undefined;
  /** The last event that its decision took into account. */
  #decidedAfter = Infinity;
  #wake = () => {};
  land = () => {};
  readonly landed = new Promise<void>((resolve) => {
    this.land = resolve;
  });

  cancel(reason: ApiError) {
    this.#abort.abort(reason);
    this.#wake();
  }

  /** A stop that the decision knew of is the gate's business: it may have been lifted since. */
  stopped(sequence: number, reason: ApiError) {
    this.#stop = { sequence, reason };
    if (sequence > this.#decidedAfter) this.cancel(reason);
  }

  decided({ eventSequence }: Decision) {
    this.#decidedAfter = eventSequence;
    if (this.#stop) this.stopped(this.#stop.sequence, this.#stop.reason);
  }

  answered(approvalId: string, status: ApprovalStatus) {
    this.#answers.set(approvalId, status);
    this.#wake();
  }

  /** What became of the approval. Undefined if the time runs out or the call is cancelled first. */
  async answerTo(approvalId: string, ms: number) {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        if (!this.signal.aborted && !this.#answers.has(approvalId)) return;
        clearTimeout(timer);
        resolve();
      };
      this.#wake();
    });
    return this.signal.aborted ? undefined : this.#answers.get(approvalId);
  }
}
