import type { Control } from './link.ts';
import { refusal } from './refusal.ts';

export function stopOf({ pauseAll, status, reason }: Control) {
  const why = reason ? ` (${reason})` : '';
  const paused = (who: string) => `${who} paused${why}; stop, and wait to be resumed.`;
  if (pauseAll.paused) return refusal('PAUSED', 'ALL_PAUSED', paused('Every agent is'));
  if (status === 'PAUSED') return refusal('PAUSED', 'AGENT_PAUSED', paused('This agent is'));
  return refusal('DENY', status === 'ACTIVE' ? 'PERMISSION' : `AGENT_${status}`, `This agent may not run${why}; stop.`);
}

export interface Run {
  signal: AbortSignal;
  end(delivery?: Promise<unknown>): Promise<void>;
}

/** The calls that a stop must reach: each from before its check is sent until its result is delivered. */
export class Runs {
  readonly #running = new Set<AbortController>();
  readonly #open = new Set<Promise<void>>();

  begin(): Run {
    const controller = new AbortController();
    let settle = () => {};
    const ended = new Promise<void>((resolve) => {
      settle = resolve;
    });
    this.#running.add(controller);
    this.#open.add(ended);
    return {
      signal: controller.signal,
      end: async (delivery) => {
        this.#running.delete(controller);
        await delivery;
        this.#open.delete(ended);
        settle();
      },
    };
  }

  /** Resolves when all that were open have ended. */
  abort(reason: Error) {
    const ended = Promise.all(this.#open);
    for (const controller of [...this.#running]) controller.abort(reason);
    return ended;
  }
}
