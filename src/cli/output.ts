import { visibleLine } from '../common/visible.ts';

export interface Format {
  json?: boolean;
}

/** One line in which nothing can hide or steer the terminal. */
export const safe = visibleLine;

/** The way to standard output. Each line stays one line, whatever it holds. */
export function print(lines: readonly string[]) {
  process.stdout.write(lines.map((line) => `${safe(line)}\n`).join(''));
}

/** Prints the value as one line of JSON for a script, or else its lines for a person. */
export const show = ({ json }: Format, value: unknown, lines: () => readonly string[]) =>
  print(json ? [JSON.stringify(value)] : lines());

export function warn(message: string) {
  process.stderr.write(`checkrein: ${safe(message)}\n`);
}
