import { visibleLine } from '../common/visible.ts';

export interface Format {
  json?: boolean;
}

/** One line in which nothing can hide or steer the terminal. */
export const safe = visibleLine;

/** Each line stays one line, whatever it holds. */
export const asText = (lines: readonly string[]) => lines.map((line) => `${safe(line)}\n`).join('');

export function print(lines: readonly string[]) {
  process.stdout.write(asText(lines));
}

/** Prints the value as one line of JSON for a script, or else its lines for a person. */
export const show = ({ json }: Format, value: unknown, lines: () => readonly string[]) =>
  print(json ? [JSON.stringify(value)] : lines());

export function warn(message: string) {
  process.stderr.write(`checkrein: ${safe(message)}\n`);
}
