import type { Arguments } from '../arguments.ts';
import { Invalid, own, quote } from './source.ts';

/** The literal runs between a pattern's stars. */
type Glob = readonly string[];

export type Selector = readonly { argument: string; globs: readonly Glob[] }[];

/** Cuts at each separator that is not escaped, and leaves the escapes in. */
function split(text: string, separator: string) {
  const parts: string[] = [];
  let start = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === separator) {
      parts.push(text.slice(start, at));
      start = at + 1;
    }
  }
  return [...parts, text.slice(start)];
}

const literal = (run: string) =>
  run.replace(/\\(.?)/gs, (_, character: string) => {
    if (/[*),\\|]/.test(character)) return character;
    throw new Invalid(`A selector cannot escape ${quote(character)}. The escapes are \\* \\) \\, \\\\ and \\|.`);
  });

/** Parts `tool(argument:pattern,...)` into the tool and its selector. */
export function parseSelector(name: string): { tool: string; selector: Selector } {
  const open = name.indexOf('(');
  if (open < 0) return { tool: name, selector: [] };
  const [body = '', ...after] = split(name.slice(open + 1), ')');
  if (after.length !== 1 || after[0]) {
    throw new Invalid('A selector must end the name with ")". Write \\) for a bracket within it.');
  }
  const seen = new Set<string>();
  const selector = split(body, ',').map((clause) => {
    const colon = clause.indexOf(':');
    const argument = clause.slice(0, Math.max(colon, 0));
    if (!/^[^\s\\*|(]+$/.test(argument)) {
      throw new Invalid(
        `The selector clause ${quote(clause)} must be argument:pattern, with no space before the colon.`,
      );
    }
    if (seen.has(argument)) throw new Invalid(`The selector names ${quote(argument)} twice.`);
    seen.add(argument);
    return { argument, globs: split(clause.slice(colon + 1), '|').map((glob) => split(glob, '*').map(literal)) };
  });
  return { tool: name.slice(0, open), selector };
}

/** Taking the earliest place for each run is always right, so nothing is tried twice. */
function fits(glob: Glob, value: string) {
  const first = glob[0] ?? '';
  if (glob.length === 1) return value === first;
  const last = glob.at(-1) ?? '';
  if (!value.startsWith(first) || !value.endsWith(last)) return false;
  let at = first.length;
  for (const run of glob.slice(1, -1)) {
    const found = value.indexOf(run, at);
    if (found < 0) return false;
    at = found + run.length;
  }
  return at <= value.length - last.length;
}

export const selects = (selector: Selector, args: Arguments) =>
  selector.every(({ argument, globs }) => {
    const value = own(args, argument);
    const values: unknown[] = Array.isArray(value) ? value : [value];
    return values.length > 0 && values.every((item) => typeof item === 'string' && globs.some((g) => fits(g, item)));
  });

/** For the file name in an `include`, where only `*` is special. */
export const matchesGlob = (pattern: string, name: string) => fits(pattern.split('*'), name);
