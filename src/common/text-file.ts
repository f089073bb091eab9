import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { SetupError } from './errors.ts';

const MAX_BYTES = 2 * 2 ** 20;

/** Stops just past the limit, since a pipe does not tell its size. */
function readStart(path: string) {
  const bytes = Buffer.allocUnsafe(MAX_BYTES + 1);
  const descriptor = openSync(path, 'r');
  try {
    for (let size = 0; ; ) {
      const read = readSync(descriptor, bytes, size, bytes.length - size, null);
      if (read === 0) return bytes.subarray(0, size);
      size += read;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** A file that a person wrote. Another encoding is refused, or its accented letters would silently be lost. */
export function readTextFile(path: string) {
  try {
    const bytes = readStart(path);
    if (bytes.length > MAX_BYTES) throw new Error('it is larger than 2 MiB');
    if (!isUtf8(bytes)) throw new Error('it is not UTF-8, so save it in that encoding');
    return bytes.toString();
  } catch (error) {
    throw new SetupError(`Cannot read ${path}: ${(error as Error).message}.`);
  }
}
