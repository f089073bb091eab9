import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, resolve } from 'node:path';

export const readIfThere = (path: string) => (fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : undefined);

/** Where a write must go to leave links in place, even one whose file does not exist yet. */
function targetOf(path: string): string {
  if (fs.statSync(path, { throwIfNoEntry: false })) return fs.realpathSync(path);
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false });
  return isLink ? targetOf(resolve(fs.realpathSync(dirname(path)), fs.readlinkSync(path))) : path;
}

/** Replaces a file in one step. Without a `mode` it keeps the one it has. */
export function replaceFile(path: string, text: string, mode?: number) {
  const target = targetOf(path);
  const wanted = mode ?? fs.statSync(target, { throwIfNoEntry: false })?.mode;
  const draft = `${target}.${randomUUID()}`;
  fs.mkdirSync(dirname(target), { recursive: true });
  try {
    fs.writeFileSync(draft, text, { mode: wanted, flag: 'wx', flush: true });
    if (wanted !== undefined) fs.chmodSync(draft, wanted);
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
