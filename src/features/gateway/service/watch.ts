import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { type Caller, callingAgent, lapse } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { getOrCreate, memoize, present } from '../../../common/maps.ts';
import type { Event } from '../../../db/tables.ts';
import type { Context, Services } from '../../../service/context.ts';
import type { Streams } from '../../../streams/streams.ts';
import { approvalIn } from '../../approvals/store.ts';
import { interventionIn } from '../../interventions/store.ts';
import { isStop } from '../../receipts/store.ts';
import { standingSession, startSession } from '../../sessions/service.ts';
import { confirmIfIdle } from './confirm.ts';
import { Flight } from './flight.ts';
import { mayChangeTools } from './tools.ts';

const IDLE_MS = 60_000;
const MAX_SESSIONS = 100;

/** By key. */
const watches = memoize((_: Streams) => new Map<string | null, Watch>());

/** This node's view of the log for one agent's key. It outlives a call, so that the next one needs no SQL. */
class Watch extends EventEmitter<{ tools: []; end: [] }> {
  /** Once it has resolved, no later event is missed. */
  readonly ready: Promise<void>;
  readonly flights = new Set<Flight>();
  readonly #ending = new AbortController();
  readonly #sessions = new LRUCache<string, Promise<string>>({ max: MAX_SESSIONS });
  readonly #idle = setInterval(() => this.#endIfIdle(), IDLE_MS).unref();
  readonly #detach;
  readonly #ctx: Context;

  constructor(ctx: Context) {
    super();
    const agentId = callingAgent(ctx.caller);
    this.setMaxListeners(0);
    this.#ctx = { ...ctx, signal: this.#ending.signal };
    this.#detach = ctx.streams.attach(ctx.caller, (reason) => this.end(reason));
    const log = ctx.streams.events.follow(this.#ctx, null, agentId);
    this.ready = log.then(() => this.#ending.signal.throwIfAborted());
    log
      .then((given) => this.#follow(given.pages()))
      .catch(() => this.end(new ApiError('UNAVAILABLE', 'This server cannot read the log.')));
  }

  async fly<T>(work: (flight: Flight) => Promise<T>) {
    const flight = new Flight();
    this.flights.add(flight);
    try {
      await this.ready;
      return await work(flight);
    } finally {
      this.flights.delete(flight);
      this.#idle.refresh();
      flight.land();
    }
  }

  /** The id of the conversation with this name, or without one of the key's standing session. */
  session(name: string | undefined) {
    const open = async () => {
      try {
        return (await (name ? startSession(this.#ctx, name) : standingSession(this.#ctx))).id;
      } catch (error) {
        this.#sessions.delete(name ?? '');
        throw error;
      }
    };
    // Deferred, so that even an immediate refusal finds the entry that it has to delete.
    return getOrCreate(this.#sessions, name ?? '', () => Promise.resolve().then(open));
  }

  forgetStandingSession() {
    this.#sessions.delete('');
  }

  end(reason: ApiError) {
    if (this.#ending.signal.aborted) return;
    watches(this.#ctx.streams).delete(this.#ctx.caller.keyId);
    clearInterval(this.#idle);
    this.#detach();
    this.#ending.abort(reason);
    for (const flight of this.flights) flight.cancel(reason);
    this.emit('end');
  }

  #endIfIdle() {
    if (this.flights.size + this.listenerCount('tools') === 0) this.end(new ApiError('UNAVAILABLE', 'Try again.'));
  }

  async #follow(pages: AsyncIterable<readonly Event[]>) {
    for await (const page of pages) {
      for (const event of page) this.#hear(event);
      if (page.some(mayChangeTools)) this.emit('tools');
    }
  }

  #hear(event: Event) {
    const { type, subjectId, sequence } = event;
    const { caller } = this.#ctx;
    if (type === 'API_KEY_REVOKED' && subjectId === caller.keyId) this.end(present(lapse(caller, true, new Date())));
    if (type === 'AGENT_RETIRED') this.end(new ApiError('FORBIDDEN', 'This agent is retired; stop for good.'));

    const approval = approvalIn(event);
    if (approval && approval.status !== 'PENDING') {
      for (const flight of this.flights) flight.answered(approval.id, approval.status);
    }

    const intervention = interventionIn(event);
    if (type === 'SESSION_ENDED' || intervention?.action === 'RESTART') this.forgetStandingSession();
    if (!intervention || !isStop(intervention)) return;
    const because = intervention.reason ? ` (${intervention.reason})` : '';
    const reason =
      intervention.action === 'KILL'
        ? new ApiError('FORBIDDEN', `This agent was killed${because}; stop now.`)
        : new ApiError('PAUSED', `This agent was paused${because}; stop and wait until a person resumes it.`);
    for (const flight of this.flights) flight.stopped(sequence, reason);
    landing([this])
      .then(() => confirmIfIdle(this.#ctx, intervention))
      // The stop then stays unconfirmed, which is the safe thing to show.
      .catch(() => {});
  }
}

export type { Watch };

const landing = (all: readonly Watch[]) =>
  Promise.all(all.flatMap(({ flights }) => [...flights].map(({ landed }) => landed)));

export const watchOf = (ctx: Context) => getOrCreate(watches(ctx.streams), ctx.caller.keyId, () => new Watch(ctx));

/** A watch ends when its key lapses, so a key that has one need not be looked up again. */
export const isWatched = ({ streams }: Services, { keyId }: Caller) => watches(streams).has(keyId);

/** Gives the calls in flight some time to finish, then cancels the rest and lets them report. */
export async function closeGateway({ streams }: Services, graceMs: number) {
  const all = () => [...watches(streams).values()];
  const briefly = (ended: Promise<unknown>) => Promise.race([ended, sleep(graceMs, undefined, { ref: false })]);
  await briefly(landing(all()));
  const rest = all();
  for (const watch of rest) watch.end(new ApiError('UNAVAILABLE', 'The server is shutting down.'));
  await briefly(landing(rest));
}
