import { setTimeout as sleep } from 'node:timers/promises';
import { unreachable } from './refusal.ts';
import { CheckreinError } from './request.ts';
import { within } from './signals.ts';
import { dataOf, openSocket, type Socket } from './socket.ts';

const CONTROL = 'subscription { agentControl { mayRun status reason pauseAll { paused } intervention { id } } }';
const PINGS_PER_TIMEOUT = 5;

export interface Control {
  mayRun: boolean;
  status: 'ACTIVE' | 'PAUSED' | 'KILLED' | 'RETIRED';
  reason: string | null;
  pauseAll: { paused: boolean };
  intervention: { id: string } | null;
}

interface Listener {
  onControl(control: Control): void;
  /** A stop could now be missed. */
  onLost(cause?: CheckreinError): void;
}

export const isTransient = (error: unknown) => error instanceof CheckreinError && error.code === 'UNAVAILABLE';

/** Up to two seconds, spread so that a fleet does not come back all at once. */
const backoff = (failures: number) => Math.min(100 * 2 ** failures, 2000) * (0.5 + Math.random() / 2);

/** The connection to the server, made again for as long as it takes. It is up only while it listens for stops. */
export class Link {
  #socket: Socket | undefined;
  #ready: Promise<Socket> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  /** Counted in pings and not by the clock, so that a blocked event loop is not taken for a lost server. */
  #silence = 0;
  #closed = false;
  readonly #key: string;
  readonly #pinging: NodeJS.Timeout;

  constructor(
    private readonly endpoint: URL,
    key: string,
    readonly timeoutMs: number,
    private readonly listener: Listener,
  ) {
    this.#key = key;
    this.#pinging = setInterval(() => this.#ping(), timeoutMs / PINGS_PER_TIMEOUT).unref();
    this.#reconnect();
  }

  /** The live socket. Without one it tries now, and fails if that attempt does. */
  socket() {
    if (this.#closed) return Promise.reject(new CheckreinError('CLOSED', 'The Checkrein client is closed.'));
    this.#ready ??= this.#connect();
    return this.#ready;
  }

  async request<Data>(query: string, variables: Record<string, unknown>) {
    return dataOf(await (await this.socket()).send<Data>(query, variables));
  }

  /** A request that a caller waits for, and so is refused like a call when the server cannot be reached. */
  ask<Data>(query: string, variables: Record<string, unknown>) {
    return within(this.request<Data>(query, variables), this.timeoutMs, unreachable).catch((error) => {
      throw isTransient(error) ? unreachable(error) : error;
    });
  }

  /** Sends a mutation that is safe to repeat until the server has answered it, or the link is closed. */
  async deliver(query: string, variables: Record<string, unknown>) {
    for (let failures = 0; ; failures++) {
      try {
        return void (await this.request(query, variables));
      } catch (error) {
        if (!isTransient(error)) return;
        await sleep(backoff(failures), undefined, { ref: false });
      }
    }
  }

  close() {
    this.#closed = true;
    clearInterval(this.#pinging);
    clearTimeout(this.#retry);
    this.#socket?.terminate();
  }

  #reconnect() {
    this.socket().catch(() => {});
  }

  #ping() {
    if (++this.#silence % PINGS_PER_TIMEOUT !== 0) return this.#socket?.ping();
    this.listener.onLost();
    return this.#socket?.terminate();
  }

  #connect() {
    clearTimeout(this.#retry);
    return new Promise<Socket>((resolve, reject) => {
      let listening = false;
      const socket = openSocket(this.endpoint, this.#key, () => {
        if (listening) this.#silence = 0;
      });
      const drop = (error: CheckreinError) => {
        if (this.#socket !== socket) return;
        listening = false;
        this.#socket = this.#ready = undefined;
        socket.terminate();
        reject(error);
        if (!isTransient(error)) this.listener.onLost(error);
        if (!this.#closed) this.#retry = setTimeout(() => this.#reconnect(), backoff(this.#failures++)).unref();
      };
      this.#socket = socket;
      socket.subscribe<{ agentControl: Control }>(
        CONTROL,
        {},
        ({ data, errors }) => {
          if (!data) return drop(CheckreinError.from(errors?.[0] ?? { message: 'The stream of stops failed.' }));
          listening = true;
          this.#silence = this.#failures = 0;
          resolve(socket);
          this.listener.onControl(data.agentControl);
        },
        drop,
      );
    });
  }
}
