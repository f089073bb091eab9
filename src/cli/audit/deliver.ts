import { createWriteStream, existsSync, rmSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { SetupError } from '../../common/errors.ts';

/** Writes to standard output, or to a new file that gets its name only once it is whole. */
export async function deliver(texts: AsyncIterable<string>, file: string | undefined) {
  if (file === undefined) return pipeline(texts, process.stdout, { end: false });
  // An earlier export is evidence.
  if (existsSync(file)) throw new SetupError(`${file} exists already. Name a new file.`);
  const partial = `${file}.${process.pid}.partial`;
  const discard = () => existsSync(partial) && rmSync(partial);
  process.once('exit', discard);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => {
      discard();
      process.kill(process.pid, signal);
    });
  }
  try {
    await pipeline(texts, createWriteStream(partial, { flags: 'wx', mode: 0o600, flush: true }));
    await rename(partial, file);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall ? new SetupError(`Cannot write ${file} (${code}).`) : error;
  }
}
