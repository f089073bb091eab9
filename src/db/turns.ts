/** Lets one task per key run at a time, in order of arrival, with urgent ones first. */
export class Turns {
  readonly #waiting = new Map<string, { urgent: (() => void)[]; ordinary: (() => void)[] }>();

  async take<T>(key: string, urgent: boolean, task: () => Promise<T>): Promise<T> {
    const line = this.#waiting.get(key);
    if (line) await new Promise<void>((resolve) => (urgent ? line.urgent : line.ordinary).push(resolve));
    else this.#waiting.set(key, { urgent: [], ordinary: [] });
    try {
      return await task();
    } finally {
      const behind = this.#waiting.get(key);
      const next = behind?.urgent.shift() ?? behind?.ordinary.shift();
      if (next) next();
      else this.#waiting.delete(key);
    }
  }
}
