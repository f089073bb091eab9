// cel-js's `matches` takes exponential time and its `duration` cubic. Neither can be overridden,
// so parsed calls are pointed at stand-ins, under names that no condition is checked against.
import { type ASTNode, type Environment, ParseError, parse } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';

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

export const declareStandIns = (environment: Environment) =>
  environment
    .registerFunction('string.linear_matches(string): bool', matches)
    .registerFunction('linear_duration(string): google.protobuf.Duration', duration);

function checkPattern(node: ASTNode | undefined) {
  if (node?.op !== 'value' || typeof node.args !== 'string') return;
  try {
    patterns.memo(node.args);
  } catch (error) {
    throw new ParseError(`Invalid pattern: ${(error as Error).message}`, node);
  }
}

/** Rewrites a tree that has not been type-checked yet. A macro's expansion shares its nodes, so it follows. */
export function useStandIns(tree: unknown): void {
  if (Array.isArray(tree)) for (const branch of tree) useStandIns(branch);
  else if (typeof tree === 'object' && tree !== null && 'op' in tree) {
    const node = tree as ASTNode;
    if (node.op === 'rcall' && node.args[0] === 'matches') {
      checkPattern(node.args[2][0]);
      node.args[0] = 'linear_matches';
    }
    if (node.op === 'call' && node.args[0] === 'duration') node.args[0] = 'linear_duration';
    useStandIns(node.args);
  }
}
