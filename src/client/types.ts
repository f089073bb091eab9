import type { Reason } from './refusal.ts';

export interface Usage {
  tokens?: number | undefined;
  costUsd?: number | undefined;
}

/** What a guarded tool is given beside its arguments. */
export interface CallContext {
  /** Fires on a stop, when a stop could be missed, and with the caller's own signal. */
  signal: AbortSignal;
  decisionId: string;
  /** Set if a person approved this call. */
  approval: { id: string; comment: string | undefined } | undefined;
  /** Adds to what is reported when the tool ends. */
  spend(usage: Usage): void;
}

/** A call that waits for a person. */
export interface Held {
  approvalId: string;
  tool: string;
  arguments: unknown;
  reasons: Reason[];
  expiresAt: Date;
}

/** A mandatory policy that the agent has still to acknowledge. */
export interface Policy {
  name: string;
  /** Markdown. */
  content: string;
  version: number;
}

export interface PromptOptions {
  /** The task at hand. Memories that bear on it go first. */
  query?: string | undefined;
  /** A size too small for the mandatory policies is an error. */
  maxCharacters?: number | undefined;
}

export interface CallOptions {
  /** Cancels the wait for an answer or an approval, and aborts the tool. */
  signal?: AbortSignal | undefined;
  /** Called once for each approval that the call waits for. */
  onHeld?: ((held: Held) => unknown) | undefined;
}

export interface Options extends Pick<CallOptions, 'onHeld'> {
  /** Left out, CHECKREIN_URL, or else http://127.0.0.1:4000. */
  url?: string | undefined;
  /** An agent's key. Left out, CHECKREIN_KEY. */
  key?: string | undefined;
  /** Your own name for the conversation. Left out, a new one. */
  session?: string | undefined;
  /** Must put the policies before the model. Once it returns they are acknowledged, and the call is tried again. */
  onPolicies?: ((policies: Policy[]) => unknown) | undefined;
  /** How long a check may take, and how long tools run on while the server is silent. Left out, 5000. */
  timeoutMs?: number | undefined;
}
