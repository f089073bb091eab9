import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { awaitApproval } from './approvals.ts';
import { batchChecks, type Decision, freeze } from './checks.ts';
import { isTransient, Link } from './link.ts';
import { onboarder } from './onboarding.ts';
import { type Reason, Refusal, refusal, unreachable } from './refusal.ts';
import { CheckreinError, DEFAULT_URL, endpointOf } from './request.ts';
import { type Run, Runs, stopOf } from './runs.ts';
import { either, within } from './signals.ts';
import type { CallContext, CallOptions, Options, PromptOptions, Usage } from './types.ts';

const START = 'mutation($externalId: String) { startSession(externalId: $externalId) { id } }';
const EXPLAIN = 'query($tool: String!) { explainCall(input: { tool: $tool }) { outcome reasons { code message } } }';
const REPORT = 'mutation($input: ReportResultInput!) { reportResult(input: $input) { id } }';
const CONFIRM = 'mutation($id: ID!) { confirmStop(interventionId: $id) { id } }';
const PROMPT = `query($query: String, $maxCharacters: Int) {
  viewer { agent { context(query: $query, maxCharacters: $maxCharacters) { text } } } }`;

const RETRY_DELAYS_MS = [50, 250];
const ONBOARDING_ROUNDS = 3;
const ONBOARDING_MS = 600_000;

type Status = 'SUCCEEDED' | 'FAILED' | 'UNKNOWN';

export interface Conversation {
  externalId: string;
  id?: Promise<string> | undefined;
}

/** An allowed call. Its holder starts the tool at once unless the signal has fired, and calls `end` exactly once. */
export interface Pass {
  args: unknown;
  context: CallContext;
  end(status: Status): void;
}

function add(total: number | undefined, more: number | undefined, name: string, max: number) {
  if (more === undefined) return total;
  const sum = (total ?? 0) + more;
  if (more >= 0 && sum <= max) return sum;
  throw new CheckreinError('BAD_USER_INPUT', `${name} must be from 0 to ${max}.`);
}

/** Takes calls from their check to their result, for all the sessions of one connection. */
export class Gatekeeper {
  readonly #runs = new Runs();
  readonly #closing = new AbortController();
  readonly #confirmations = new Set<Promise<void>>();
  readonly #link: Link;
  readonly #check: ReturnType<typeof batchChecks>;
  readonly #onboard: ReturnType<typeof onboarder>;
  readonly #onHeld: Options['onHeld'];

  constructor(options: Options) {
    const { url = process.env.CHECKREIN_URL, key = process.env.CHECKREIN_KEY, timeoutMs = 5000, onHeld } = options;
    if (!key) throw new CheckreinError('BAD_USER_INPUT', "Set CHECKREIN_KEY to an agent's key, or pass `key`.");
    if (!(timeoutMs >= 100 && timeoutMs <= 3_600_000)) {
      throw new CheckreinError('BAD_USER_INPUT', 'timeoutMs must be from 100 to 3600000.');
    }
    this.#onHeld = onHeld;
    this.#link = new Link(endpointOf(url || DEFAULT_URL), key, timeoutMs, {
      onLost: (cause) => void this.#runs.abort(cause ?? unreachable()),
      onControl: (control) => {
        if (control.mayRun) return;
        const settled = this.#runs.abort(stopOf(control));
        const id = control.intervention?.id;
        if (!id) return;
        const confirmed = settled.then(() => this.#link.deliver(CONFIRM, { id }));
        this.#confirmations.add(confirmed);
        void confirmed.then(() => this.#confirmations.delete(confirmed));
        void settled.then(() => this.#linger(confirmed));
      },
    });
    this.#check = batchChecks(this.#link);
    this.#onboard = onboarder(this.#link, options.onPolicies);
  }

  /** Checks a call until it is allowed or refused for good. */
  async admit(conversation: Conversation, tool: string, args: unknown, options: CallOptions): Promise<Pass> {
    const json = freeze(args);
    const { onHeld = this.#onHeld } = options;
    let announced: string | undefined;
    let rounds = 0;
    for (;;) {
      const { decision, pass } = await this.#ask(conversation, tool, json, options.signal);
      if (pass) return pass;
      const { outcome, reasons, approval, retryAt } = decision;
      if (outcome === 'ASK' && approval) {
        const expiresAt = new Date(approval.expiresAt);
        const held = { approvalId: approval.id, tool, arguments: JSON.parse(json), reasons, expiresAt };
        // The callback may take as long as a person does, so it is not waited for; its failure ends the wait.
        const failed = new AbortController();
        if (announced !== approval.id) Promise.resolve(onHeld?.(held)).catch((error) => failed.abort(error));
        announced = approval.id;
        await awaitApproval(
          this.#link,
          decision,
          approval,
          either(AbortSignal.any([this.#closing.signal, failed.signal]), options.signal),
        );
        continue;
      }
      const details = { retryAt, comment: approval?.comment ?? null, decisionId: decision.id };
      if (outcome === 'DENY' && reasons.some(({ code }) => code === 'NOT_ONBOARDED')) {
        const obstacle = await this.#renew(++rounds, options.signal);
        if (!obstacle) continue;
        const advised = reasons.map(({ code, message }) => ({
          code,
          message: code === 'NOT_ONBOARDED' ? `${message} ${obstacle.advice}` : message,
        }));
        throw new Refusal('DENY', advised, { ...details, ...obstacle });
      }
      throw new Refusal(outcome === 'PAUSED' || outcome === 'LIMITED' ? outcome : 'DENY', reasons, details);
    }
  }

  async prompt({ query, maxCharacters }: PromptOptions) {
    type Answer = { viewer: { agent: { context: { text: string } } } };
    return (await this.#link.ask<Answer>(PROMPT, { query, maxCharacters })).viewer.agent.context.text;
  }

  async close() {
    const reason = refusal('UNAVAILABLE', 'CLOSED', 'The connection to Checkrein was closed, so no tool may run.');
    this.#closing.abort(reason);
    await this.#linger(Promise.all([this.#runs.abort(reason), ...this.#confirmations]));
    this.#link.close();
  }

  /** Nothing if the call is worth checking again, else what stands in the way. */
  async #renew(round: number, cancel: AbortSignal | undefined) {
    if (round > ONBOARDING_ROUNDS) return { advice: 'The policies keep changing, so wait a little first.' };
    const late = () => refusal('DENY', 'NOT_ONBOARDED', "`onPolicies` has not returned; tell the agent's developer.");
    return within(this.#onboard(), ONBOARDING_MS, late, AbortSignal.any([either(this.#closing.signal, cancel)]));
  }

  /** Keeps the process alive for `work`, but not through a long outage. */
  #linger(work: Promise<unknown>) {
    return within(work, this.#link.timeoutMs, () => {}).catch(() => {});
  }

  /** One decision, with a pass if it is ALLOW. */
  async #ask(conversation: Conversation, tool: string, json: string, cancel: AbortSignal | undefined) {
    cancel?.throwIfAborted();
    this.#closing.signal.throwIfAborted();
    // Begun before the check, so that no stop can slip in behind an ALLOW that is on its way.
    const run = this.#runs.begin();
    const answer = this.#decide(conversation, tool, json).then(
      (decision) => {
        if (decision.outcome === 'ALLOW') return { decision, pass: this.#pass(decision, json, run, cancel) };
        void run.end();
        return { decision, pass: undefined };
      },
      (error) => {
        void run.end();
        throw isTransient(error) ? unreachable(error) : error;
      },
    );
    try {
      // A signal of its own, since many calls may share the caller's.
      return await within(answer, this.#link.timeoutMs, unreachable, cancel && AbortSignal.any([cancel]));
    } catch (error) {
      // An ALLOW that comes too late is never used.
      answer.then(({ pass }) => pass?.end('FAILED')).catch(() => {});
      throw error;
    }
  }

  /** The request id makes it safe to ask again when an answer was lost. */
  async #decide(conversation: Conversation, tool: string, json: string) {
    const requestId = randomUUID();
    const deadline = performance.now() + this.#link.timeoutMs;
    for (let tries = 0; ; tries++) {
      try {
        conversation.id ??= this.#start(conversation, tool);
        return await this.#check(await conversation.id, tool, json, requestId);
      } catch (error) {
        const delay = RETRY_DELAYS_MS[tries];
        if (!isTransient(error) || !delay || performance.now() + delay > deadline) throw error;
        await sleep(delay);
      }
    }
  }

  async #start(conversation: Conversation, tool: string) {
    try {
      const { externalId } = conversation;
      return (await this.#link.request<{ startSession: { id: string } }>(START, { externalId })).startSession.id;
    } catch (error) {
      conversation.id = undefined;
      if (!(error instanceof CheckreinError) || !['PAUSED', 'FORBIDDEN'].includes(error.code)) throw error;
      // A stopped agent gets no session, and so no decision; a dry run names the stop.
      type Explained = { explainCall: { outcome: string; reasons: Reason[] } };
      const { outcome, reasons } = (await this.#link.request<Explained>(EXPLAIN, { tool })).explainCall;
      if (outcome === 'PAUSED' || outcome === 'DENY') throw new Refusal(outcome, reasons);
      throw new CheckreinError('UNAVAILABLE', error.message);
    }
  }

  #pass({ id: decisionId, approval }: Decision, json: string, run: Run, cancel?: AbortSignal) {
    const usage: Usage = {};
    // A tool may wait for nothing but its signal, which must not look like an idle process.
    const alive = setInterval(() => {}, 2 ** 30);
    const pass: Pass = {
      args: JSON.parse(json),
      context: {
        signal: either(run.signal, cancel),
        decisionId,
        approval: approval ? { id: approval.id, comment: approval.comment ?? undefined } : undefined,
        spend({ tokens, costUsd }) {
          usage.tokens = add(usage.tokens, tokens && Math.ceil(tokens), 'tokens', 2 ** 31 - 1);
          usage.costUsd = add(usage.costUsd, costUsd, 'costUsd', 1e6);
        },
      },
      end: (status) => {
        clearInterval(alive);
        void this.#linger(run.end(this.#link.deliver(REPORT, { input: { decisionId, status, ...usage } })));
      },
    };
    return pass;
  }
}
