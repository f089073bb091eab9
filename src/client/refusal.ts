export type RefusalOutcome = 'DENY' | 'PAUSED' | 'LIMITED' | 'EXPIRED' | 'UNAVAILABLE';

export interface Reason {
  code: string;
  message: string;
}

interface Details {
  retryAt?: string | null;
  comment?: string | null;
  decisionId?: string;
  cause?: unknown;
}

/** A call that may not run, or may not go on. Its message is written for the model. */
export class Refusal extends Error {
  override name = 'Refusal';
  readonly outcome: RefusalOutcome;
  readonly codes: string[];
  /** For LIMITED: when the call will fit. */
  readonly retryAt: Date | undefined;
  /** The words of the person who rejected the call. */
  readonly comment: string | undefined;
  readonly decisionId: string | undefined;

  constructor(outcome: RefusalOutcome, reasons: readonly Reason[], details: Details = {}) {
    super(reasons.map(({ message }) => message).join(' '), details);
    this.outcome = outcome;
    this.codes = reasons.map(({ code }) => code);
    this.retryAt = details.retryAt ? new Date(details.retryAt) : undefined;
    this.comment = details.comment ?? undefined;
    this.decisionId = details.decisionId;
  }
}

export const refusal = (outcome: RefusalOutcome, code: string, message: string, details?: Details) =>
  new Refusal(outcome, [{ code, message }], details);

export const unreachable = (cause?: unknown) =>
  refusal('UNAVAILABLE', 'UNREACHABLE', 'Checkrein cannot be reached, so no tool may run; try again later.', { cause });
