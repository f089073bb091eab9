import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { SetupError } from '../../common/errors.ts';
import { readTextFile } from '../../common/text-file.ts';
import { replaceFile } from './files.ts';
import { FILE_VARIABLE, HOST_TIMEOUT_SECONDS, parseObject } from './protocol.ts';
import { EVENTS } from './run.ts';

const groups = z.array(z.looseObject({ hooks: z.array(z.looseObject({ command: z.string().optional() })) }));
const shape = z.looseObject({
  hooks: z.looseObject(Object.fromEntries([...EVENTS.keys()].map((event) => [event, groups.optional()]))).optional(),
});
type Settings = z.infer<typeof shape>;

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Throws unless the hooks can be added without harm. */
export function readSettings(path: string) {
  const text = existsSync(path) ? readTextFile(path) : '';
  const settings = text.trim() ? parseObject(text) : {};
  if (!settings) throw new SetupError(`${path} is not a valid JSON object, and was left as it is.`);
  const fault = shape.safeParse(settings).error?.issues[0];
  if (fault) throw new SetupError(`${path} was left as it is, because of ${fault.path.join('.')}: ${fault.message}.`);
  // The parser's copy would have its keys in another order.
  return { text, settings: settings as Settings };
}

function entry(keyFile: string, blocks: boolean) {
  const main = fileURLToPath(new URL('../main.cjs', import.meta.url));
  const command = `${FILE_VARIABLE}=${quoted(keyFile)} ${quoted(process.execPath)} ${quoted(main)} hook`;
  const hook = { type: 'command', command, timeout: HOST_TIMEOUT_SECONDS };
  // The shell's part blocks a hook that cannot start, also in versions of Claude Code without onFailure.
  return { matcher: '*', hooks: [blocks ? { ...hook, command: `${command} || exit 2`, onFailure: 'block' } : hook] };
}

const isOurs = ({ command }: { command?: string | undefined }) => command?.startsWith(`${FILE_VARIABLE}=`);

/** Adds the hooks, in place of any from an earlier installation, and keeps the file's indentation and line ends. */
export function addHooks(path: string, keyFile: string) {
  const { text, settings } = readSettings(path);
  const hooks = { ...settings.hooks };
  for (const [event, { blocks }] of EVENTS) {
    const ours = entry(keyFile, blocks);
    const present = hooks[event] ?? [];
    if (present.some((group) => isDeepStrictEqual(group, ours))) continue;
    const others = present
      .filter((group) => group.hooks.length === 0 || !group.hooks.every(isOurs))
      .map((group) => ({ ...group, hooks: group.hooks.filter((hook) => !isOurs(hook)) }));
    hooks[event] = [...others, ours];
  }
  if (isDeepStrictEqual(hooks, settings.hooks)) return;
  const json = `${JSON.stringify({ ...settings, hooks }, null, text.match(/^[ \t]+(?=")/m)?.[0] ?? 2)}\n`;
  const bom = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  replaceFile(path, bom + (text.includes('\r\n') ? json.replaceAll('\n', '\r\n') : json));
}
