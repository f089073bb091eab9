// cel-js's `matches` takes exponential time and its `duration` cubic; for its zones, see zones.ts.
// None can be overridden, so parsed calls are pointed at stand-ins, under names that no condition is checked against.
import { type ASTNode, type Environment, ParseError, parse } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { isNode } from './names.ts';
import { MAX_PHRASE_LENGTH, MAX_PHRASES } from './phrases.ts';
import { CLOCK_FIELDS, clockIn, dayOfYear, zones } from './zones.ts';

const MAX_PATTERN_LENGTH = 1024;
const MAX_PATTERN_STEPS = 4096;
const MAX_DURATION_LENGTH = 64;

const patterns = new LRUCache<string, RE2JS>({
  max: 1000,
  memoMethod(source) {
    if (source.length > MAX_PATTERN_LENGTH) throw new Error(`longer than ${MAX_PATTERN_LENGTH} characters`);
    const pattern = RE2JS.compile(source);
    if (pattern.programSize() > MAX_PATTERN_STEPS) throw new Error('too many repetitions');
    return pattern;
  },
});

const matches = (text: string, pattern: string) => patterns.memo(pattern).test(text);

const builtInDuration = parse('duration(text)');

function duration(text: string): unknown {
  if (text.length > MAX_DURATION_LENGTH) throw new Error('The duration is too long.');
  return builtInDuration({ text });
}

export function declareStandIns(environment: Environment) {
  for (const [name, read] of Object.entries(CLOCK_FIELDS)) {
    environment.registerFunction(`google.protobuf.Timestamp.zoned_${name}(string): int`, (moment: Date, zone: string) =>
      BigInt(read(clockIn(zone, moment))),
    );
  }
  return environment
    .registerFunction('google.protobuf.Timestamp.zoned_getDayOfYear(): int', (moment: Date) =>
      BigInt(dayOfYear(moment)),
    )
    .registerFunction('string.linear_matches(string): bool', matches)
    .registerFunction('linear_duration(string): google.protobuf.Duration', duration);
}

/** A literal that would fail on every call is refused when it is saved. */
function checkLiteral(node: ASTNode | undefined, noun: string, check: (text: string) => unknown, hint?: string) {
  if (node?.op !== 'value' || typeof node.args !== 'string') return;
  try {
    check(node.args);
  } catch (error) {
    throw new ParseError(`Invalid ${noun}: ${hint ?? (error as Error).message}`, node);
  }
}

function checkPhrases(list: ASTNode | undefined) {
  if (list?.op !== 'list') return;
  const tooLong = ({ args }: ASTNode) => typeof args === 'string' && args.length > MAX_PHRASE_LENGTH;
  if (list.args.length > MAX_PHRASES || list.args.some(tooLong)) {
    throw new ParseError(`At most ${MAX_PHRASES} phrases of ${MAX_PHRASE_LENGTH} characters`, list);
  }
}

/** Rewrites a tree that has not been type-checked yet. A macro's expansion shares its nodes, so it follows. */
export function useStandIns(node: unknown): void {
  if (Array.isArray(node)) for (const branch of node) useStandIns(branch);
  if (!isNode(node)) return;
  if (node.op === 'rcall') {
    const [name, , [argument]] = node.args;
    if (name === 'matches') {
      checkLiteral(argument, 'pattern', (source) => patterns.memo(source));
      node.args[0] = 'linear_matches';
    } else if (Object.hasOwn(CLOCK_FIELDS, name) && (argument || name === 'getDayOfYear')) {
      checkLiteral(argument, 'time zone', (zone) => zones.memo(zone), 'use a name such as Europe/Berlin, or +05:30');
      node.args[0] = `zoned_${name}`;
    } else if (name === 'containsPhrase') checkPhrases(argument);
  }
  if (node.op === 'call' && node.args[0] === 'duration') {
    checkLiteral(node.args[1][0], 'duration', duration, 'use a form such as 1h30m');
    node.args[0] = 'linear_duration';
  }
  useStandIns(node.args);
}
