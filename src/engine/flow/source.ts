export interface SourceFile {
  path: string;
  text: string;
}

export interface Position {
  file: string;
  line: number;
}

/** A fault in a policy or in a trajectory test. */
export class FlowError extends Error {
  readonly file: string;
  readonly line: number;

  constructor(
    { file, line }: Position,
    readonly reason: string,
  ) {
    super(`${file}:${line}: ${reason}`);
    this.file = file;
    this.line = line;
  }
}

/** A fault in a value, found by code that does not know where the value came from. */
export class Invalid extends Error {}

/** Runs `work`, and gives `otherwise` the reason if it meets an invalid value. */
export function attempt<T, U>(work: () => T, otherwise: (reason: string) => U): T | U {
  try {
    return work();
  } catch (error) {
    if (error instanceof Invalid) return otherwise(error.message);
    throw error;
  }
}

export const quote = (text: string) => JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);

const MAX_LENGTH = 2 * 1024 * 1024;
export const MAX_DEPTH = 64;

export function textOf({ path, text }: SourceFile) {
  if (text.length > MAX_LENGTH) throw new FlowError({ file: path, line: 1 }, 'The file is longer than 2 MiB.');
  return text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
}

export const isTooDeep = (value: unknown, room = MAX_DEPTH): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (room === 0 || Object.values(value).some((item) => isTooDeep(item, room - 1)));

/** A key may be `constructor` or `__proto__`. */
export const own = <T>(record: Readonly<Record<string, T>>, key: string) =>
  Object.hasOwn(record, key) ? record[key] : undefined;
