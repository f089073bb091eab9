// A macro that reads only its own item takes linear time. Whatever else it reads is read again for
// each item, so those reads are charged by size. Steps are counted, not timed, so that a replay agrees.
import type { ASTNode } from '@marcbachmann/cel-js';
import { isNode, rootOf } from './names.ts';

const MAX_STEPS = 1_000_000;
const CHARACTERS_A_STEP = 16;
const LOOPS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);
const SPENT = new Error('The condition takes too many steps.');

type Evaluate = (...context: unknown[]) => unknown;

/** The part of a cel-js node that its typings leave out. */
interface Evaluated {
  meta: { evaluate: Evaluate };
  setMeta(key: 'evaluate', value: Evaluate): void;
}

function stepsOf(value: unknown): number {
  if (typeof value === 'string' || value instanceof Uint8Array) return 1 + Math.floor(value.length / CHARACTERS_A_STEP);
  let steps = 1;
  if (Array.isArray(value) || value instanceof Map) for (const item of value) steps += stepsOf(item);
  return steps;
}

/** What macros read again and again. `item` is the variable of the innermost macro around the tree. */
function repeatedReads(tree: unknown, item?: unknown): ASTNode[] {
  if (Array.isArray(tree)) return tree.flatMap((branch) => repeatedReads(branch, item));
  if (!isNode(tree)) return [];
  if (tree.op === 'rcall' && LOOPS.has(tree.args[0])) {
    const [, range, [variable, ...body]] = tree.args;
    const literal = item && (range.op === 'list' || range.op === 'map') ? [range] : [];
    return [...literal, ...repeatedReads(range, item), ...repeatedReads(body, variable?.args)];
  }
  const root = rootOf(tree);
  if (root.op !== 'id') return repeatedReads(tree.args, item);
  return [...(item && root.args !== item ? [tree] : []), ...repeatedReads(indexesOf(tree), item)];
}

function indexesOf(path: ASTNode): ASTNode[] {
  if (path.op === '[]') return [path.args[1], ...indexesOf(path.args[0])];
  return path.op === '.' ? indexesOf(path.args[0]) : [];
}

/** Makes a checked program throw once its macros have taken too many steps. */
export function withBudget<T>(ast: ASTNode, run: (scope: T) => unknown) {
  const reads = repeatedReads(ast) as unknown as Evaluated[];
  if (reads.length === 0) return run;
  let left = 0;
  for (const node of reads) {
    const { evaluate } = node.meta;
    node.setMeta('evaluate', (...context) => {
      if (left < 0) throw SPENT;
      const value = evaluate.apply(node, context);
      left -= stepsOf(value);
      return value;
    });
  }
  return (scope: T) => {
    left = MAX_STEPS;
    try {
      const value = run(scope);
      if (left >= 0) return value;
    } catch (error) {
      if (left >= 0) throw error;
    }
    // `exists` and `||` pass over errors, so the program may not have thrown this itself.
    throw SPENT;
  };
}
