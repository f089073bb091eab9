import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream, existsSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Writable } from 'node:stream';
import { SetupError } from '../common/errors.ts';
import { syncDirectory } from '../common/sync.ts';

export function removeAtExit(path: string) {
  const remove = () => existsSync(path) && rmSync(path, { recursive: true, force: true });
  process.once('exit', remove);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => {
      remove();
      process.kill(process.pid, signal);
    });
  }
}

function refuseExisting(file: string) {
  if (existsSync(file)) throw new SetupError(`${file} exists already. Name a new file.`);
}

/** Writes a private file that gets its name only once it is whole, and replaces no earlier export or backup. */
export async function writeNewFile<T>(file: string, write: (output: Writable) => Promise<T>) {
  refuseExisting(file);
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  removeAtExit(partial);
  try {
    const output = createWriteStream(partial, { flags: 'wx', mode: 0o600, flush: true });
    await once(output, 'open');
    const written = await write(output);
    // Writing can take minutes.
    refuseExisting(file);
    renameSync(partial, file);
    syncDirectory(dirname(file));
    return written;
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall ? new SetupError(`Cannot write ${file} (${code}).`) : error;
  }
}
