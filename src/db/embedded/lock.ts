import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { SetupError } from '../../common/errors.ts';

export class FolderInUseError extends SetupError {
  constructor(folder: string) {
    super(`The data folder ${folder} is in use by another Checkrein process.`);
  }
}

/**
 * Two processes on one database lose data. The lock lasts until the returned file descriptor is closed, which the
 * system does however the process ends.
 */
export function lockFolder(folder: string): number {
  const descriptor = openLockFile(folder);
  if (tryLock(descriptor)) return descriptor;
  closeSync(descriptor);
  throw new FolderInUseError(folder);
}

function openLockFile(folder: string) {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return openSync(join(folder, 'lock'), 'a+', 0o600);
  } catch (cause) {
    throw new SetupError(`The data folder ${folder} cannot be used: ${(cause as Error).message}`, { cause });
  }
}
