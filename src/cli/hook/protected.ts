import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { dataFolder } from '../../common/data-folder.ts';
import { serversFile } from './gateway.ts';
import type { ToolInput } from './protocol.ts';

const MAX_PATH = 4096;
const MAX_FOLDERS = 16;

/** Tools whose other arguments are a file's text, which may mention anything. */
const WRITERS = new Set(['Write', 'Edit', 'MultiEdit', 'NotebookEdit']);

/** Any settings file can switch all hooks off, and so can removing its folder. */
const SETTINGS = /[\\/]\.claude([\\/](settings(\.local)?\.json|\*))?$/i;

/** These find the saved admin key, or the database, without naming it. */
const ADMIN_COMMAND =
  /\bcheckrein\s+(status|pause|resume|kill|restart|agents|approvals|approve|reject|tail|setup|admin-key|backup|restore|audit\s+export|policy\s+preview|hook\s+install)\b/;

const SHELL_WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>()`=])+/g;
const unquoted = (word: string) => word.replace(/["']|\\(.)/g, '$1');

function expand(word: string) {
  const variable = (whole: string, braced?: string, bare?: string) => process.env[braced ?? bare ?? ''] ?? whole;
  return word
    .replace(/^(file:\/\/|@)/, '')
    .replace(/^~(?=\/|$)/, homedir)
    .replace(/\$\{(\w+)\}|\$(\w+)/g, variable);
}

/** Where the hook's key files are kept. */
export const keyFolder = () => join(homedir(), '.config', 'checkrein');

/** The path with the links followed, as far as it exists. */
function real(path: string) {
  if (existsSync(path)) return realpathSync.native(path);
  const parts = path.split(sep);
  let known = 1;
  while (existsSync(parts.slice(0, known + 1).join(sep))) known++;
  return join(realpathSync.native(parts.slice(0, known).join(sep) + sep), parts.slice(known).join(sep));
}

const segments = (path: string) => path.toLowerCase().split(sep);

/** Of a wildcard only the text before and after it is compared. As in a shell, it does not match a leading dot. */
function fits(pattern: string, name: string) {
  const [start = '', ...rest] = pattern.split(/[*?[\]{}]/);
  const end = rest.at(-1);
  if (end === undefined) return pattern === name;
  return start ? name.startsWith(start) && name.endsWith(end) : !name.startsWith('.') && name.endsWith(end);
}

function* stringsIn(value: unknown): Generator<string> {
  if (typeof value === 'string') yield value;
  else if (typeof value === 'object' && value) for (const item of Object.values(value)) yield* stringsIn(item);
}

/** Every path that a text may mean: as a whole, as a shell's words, or inside quoted code; also after a `cd`. */
function* pathsIn(text: string, cwd: string) {
  const words = (text.match(SHELL_WORD) ?? []).map(unquoted);
  const folders = [cwd];
  for (const [i, word] of words.entries()) {
    if ((word !== 'cd' && word !== 'pushd') || folders.length > MAX_FOLDERS) continue;
    folders.push(resolve(folders.at(-1) ?? cwd, expand(words[i + 1] ?? '~').slice(0, MAX_PATH)));
  }
  for (const word of new Set([text, ...words, ...text.split(/[\s"'`;&|<>()=,:]+/)])) {
    if (word && word.length <= MAX_PATH) for (const folder of new Set(folders)) yield resolve(folder, expand(word));
  }
}

/** What the call names of Checkrein's own files and commands, if anything. */
export function forbiddenIn({ tool_name, tool_input, cwd = process.cwd() }: ToolInput, protect: string[]) {
  const command = typeof tool_input.command === 'string' && tool_input.command.match(ADMIN_COMMAND);
  if (command) return `the command "${command[0]}"`;

  const { CLAUDE_CONFIG_DIR, CLAUDE_PROJECT_DIR = cwd } = process.env;
  const settings = [CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), join(CLAUDE_PROJECT_DIR, '.claude')].flatMap(
    (folder) => [resolve(folder, 'settings.json'), resolve(folder, 'settings.local.json')],
  );
  const closed = [
    dataFolder(process.env.CHECKREIN_DATA_DIR),
    keyFolder(),
    serversFile(),
    ...settings,
    ...protect.map((path) => resolve(path)),
  ]
    .flatMap((path) => [path, real(path)])
    .map(segments);
  const isClosed = (path: string) => {
    const given = segments(path);
    const within = (names: string[]) => names.length <= given.length && names.every((n, i) => fits(given[i] ?? '', n));
    return SETTINGS.test(path) || closed.some(within);
  };

  const named = WRITERS.has(tool_name) ? [tool_input.file_path, tool_input.notebook_path] : tool_input;
  for (const text of stringsIn(named)) {
    for (const path of pathsIn(text, cwd)) if (isClosed(path) || isClosed(real(path))) return path;
  }
  return undefined;
}
