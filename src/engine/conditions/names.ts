import { type ASTNode, parse, serialize } from '@marcbachmann/cel-js';

export const isNode = (tree: unknown): tree is ASTNode => typeof tree === 'object' && tree !== null && 'op' in tree;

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

/** Where a path such as `call.arguments.a[0]` begins. */
export const rootOf = (node: ASTNode): ASTNode => (node.op === '.' || node.op === '[]' ? rootOf(node.args[0]) : node);

function shapeOf(tree: unknown): string {
  if (Array.isArray(tree)) return `[${tree.map(shapeOf)}]`;
  return isNode(tree) ? `${tree.op}(${shapeOf(tree.args)})` : typeof tree + JSON.stringify(String(tree));
}

/** A part as a condition of its own, unless cel-js misprints it, as it does some parentheses and escapes. */
export function sourceOf(part: ASTNode) {
  try {
    const source = serialize(part);
    return shapeOf(parse(source).ast) === shapeOf(part) ? source : undefined;
  } catch {
    return undefined;
  }
}
