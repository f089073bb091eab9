import { Gatekeeper } from './gatekeeper.ts';
import { Session } from './session.ts';
import type { Options, PromptOptions } from './types.ts';

export { type Reason, Refusal, type RefusalOutcome } from './refusal.ts';
export { CheckreinError } from './request.ts';
export { contextOf, type Session } from './session.ts';
export type { CallContext, CallOptions, Held, Options, Policy, PromptOptions, Usage } from './types.ts';

/** An agent's connection to Checkrein, and its first session. While idle it does not keep the process alive. */
export class Checkrein extends Session {
  readonly #gatekeeper: Gatekeeper;

  constructor(options: Options = {}) {
    const gatekeeper = new Gatekeeper(options);
    super(gatekeeper, options.session);
    this.#gatekeeper = gatekeeper;
  }

  /** Another conversation on this connection. The same name gives the same session; left out, a new one. */
  session(name?: string) {
    return new Session(this.#gatekeeper, name);
  }

  /** The agent's policies and memories, as Markdown for a system prompt. It acknowledges nothing. */
  prompt(options: PromptOptions = {}) {
    return this.#gatekeeper.prompt(options);
  }

  /** Aborts running tools and held calls, delivers what is left to report, and disconnects. */
  close() {
    return this.#gatekeeper.close();
  }
}
