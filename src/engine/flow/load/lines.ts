import { parse } from 'smol-toml';
import { getOrCreate } from '../../../common/maps.ts';

/** The line of a TOML value, and those of the values in it. Array items go by their index. */
export interface Lines {
  line: number;
  children: Map<string, Lines>;
  isTableArray?: boolean;
}

const TOKEN =
  /"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"{3,5}|'''.*?'{3,5}|"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|#[^\n]*|[\n[\]{}=,.]|[^\s[\]{}=,.#"']+/gs;

function* tokensOf(text: string) {
  let line = 1;
  for (const [token] of text.matchAll(TOKEN)) {
    if (!token.startsWith('#')) yield { token, line };
    if (token.includes('\n')) line += token.split('\n').length - 1;
  }
}

/** The parser keeps no positions, so this walks text that it has already accepted. */
export function linesOf(text: string): Lines {
  const tokens = [...tokensOf(text)];
  let at = 0;
  const peek = () => tokens[at]?.token;
  const isAt = (...ends: string[]) => at >= tokens.length || ends.includes(peek() ?? '');
  const skip = (...fillers: string[]) => {
    while (at < tokens.length && isAt(...fillers)) at++;
  };
  const child = ({ children }: Lines, key: string) =>
    getOrCreate(children, key, (): Lines => ({ line: tokens[at]?.line ?? 1, children: new Map() }));
  const append = (array: Lines) => child(array, String(array.children.size));

  function key(table: Lines) {
    let node = table;
    for (; !isAt('=', ']'); at++) {
      const token = peek() ?? '';
      if (token === '.') continue;
      if (node.isTableArray) node = child(node, String(node.children.size - 1));
      node = child(node, /^["']/.test(token) ? String(parse(`k=${token}`).k) : token);
    }
    return node;
  }

  function pair(table: Lines) {
    const node = key(table);
    at++;
    value(node);
  }

  function value(node: Lines) {
    const opener = peek();
    at++;
    if (opener !== '[' && opener !== '{') {
      while (!isAt('\n', ',', ']', '}')) at++;
      return;
    }
    for (skip('\n', ','); !isAt(']', '}'); skip('\n', ',')) {
      if (opener === '[') value(append(node));
      else pair(node);
    }
    at++;
  }

  function header() {
    const isArray = tokens[at + 1]?.token === '[';
    skip('[');
    const node = key(root);
    node.isTableArray = isArray;
    const opened = isArray ? append(node) : node;
    skip(']');
    return opened;
  }

  const root: Lines = { line: 1, children: new Map() };
  let table = root;
  for (skip('\n'); at < tokens.length; skip('\n')) {
    if (peek() === '[') table = header();
    else pair(table);
  }
  return root;
}
