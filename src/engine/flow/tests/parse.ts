import type { Arguments } from '../../arguments.ts';
import { isCanonical } from '../names.ts';
import { FlowError, isTooDeep, MAX_DEPTH, quote, type SourceFile, textOf } from '../source.ts';

export const PROBE = 'appa/do_something';

export interface Expectation {
  word: string;
  name?: string;
}

export interface TestStep {
  line: number;
  tool: string;
  arguments: Arguments;
  expect?: Expectation;
}

export interface TrajectoryTest {
  file: string;
  steps: readonly TestStep[];
}

const NAME = /^[A-Za-z_][\w.:-]*$/;
type Fail = (reason: string) => FlowError;

function expectation([word = '', name, ...rest]: string[], fail: Fail): Expectation {
  const isNamed = ['authority', 'sanitizer'].includes(word) && (name === undefined || NAME.test(name));
  const isBare = ['allow', 'deny', 'withhold'].includes(word) && name === undefined;
  if (rest.length === 0 && (isNamed || isBare)) return { word, name };
  throw fail('After "expect", write allow, deny, withhold, authority [name] or sanitizer [name].');
}

function argument(text: string, fail: Fail): [string, unknown] {
  const colon = text.indexOf(':');
  const key = text.slice(0, Math.max(colon, 0)).trim();
  if (!NAME.test(key)) throw fail('Expected `key: value` with an unquoted key, or `}` alone.');
  let value: unknown;
  try {
    value = JSON.parse(text.slice(colon + 1).trim());
  } catch {
    throw fail(`The value of ${quote(key)} must be one JSON value on one line, with no comma after it.`);
  }
  if (isTooDeep(value)) throw fail(`The value of ${quote(key)} is nested more than ${MAX_DEPTH} deep.`);
  return [key, value];
}

function opening(text: string, fail: Fail) {
  const brace = text.indexOf('{');
  const rest = text.slice(brace + 1).trim();
  if (brace < 0 || (rest && rest !== '}')) throw fail('Expected `family/namespace/tool {`, `... {}` or `expect`.');
  const tool = text.slice(0, brace).trim();
  if (tool !== PROBE && !isCanonical(tool)) throw fail(`${quote(tool)} is not a canonical id, such as mcp/mail/send.`);
  return { tool, isOpen: !rest };
}

/** Reads an `.appa` file, or throws a FlowError. */
export function parseTest(source: SourceFile): TrajectoryTest {
  const file = source.path;
  const steps: TestStep[] = [];
  let open: Map<string, unknown> | undefined;
  for (const [index, raw] of textOf(source).split('\n').entries()) {
    const text = raw.trim();
    if (!text || text.startsWith('#')) continue;
    const line = index + 1;
    const fail: Fail = (reason) => new FlowError({ file, line }, reason);
    const last = steps.at(-1);
    if (open && last && text === '}') {
      last.arguments = Object.fromEntries(open);
      open = undefined;
    } else if (open) {
      const [key, value] = argument(text, fail);
      if (open.has(key)) throw fail(`The key ${quote(key)} is repeated.`);
      open.set(key, value);
    } else if (/^expect(?:\s|$)/.test(text)) {
      if (!last || last.expect) throw fail('An "expect" must follow a call, and a call takes only one.');
      last.expect = expectation(text.split(/\s+/).slice(1), fail);
    } else {
      const { tool, isOpen } = opening(text, fail);
      steps.push({ line, tool, arguments: {} });
      open = isOpen ? new Map() : undefined;
    }
  }
  if (open) throw new FlowError({ file, line: steps.at(-1)?.line ?? 1 }, 'This call is never closed with `}`.');
  return { file, steps };
}
