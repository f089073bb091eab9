import type { ASTNode } from '@marcbachmann/cel-js';

const isNode = (tree: unknown): tree is ASTNode => typeof tree === 'object' && tree !== null && 'op' in tree;

/** The names that an expression reads, each with its first field: `call.tool`, `now`. */
export function namesIn(tree: unknown): string[] {
  if (Array.isArray(tree)) return tree.flatMap(namesIn);
  if (!isNode(tree)) return [];
  if (tree.op === 'id') return [tree.args];
  if (tree.op === '.' && tree.args[0].op === 'id') return [`${tree.args[0].args}.${tree.args[1]}`];
  return namesIn(tree.args);
}

/** The parts of `a && b && c`. */
export const conjunctsOf = (node: ASTNode): ASTNode[] => (node.op === '&&' ? node.args.flatMap(conjunctsOf) : [node]);
