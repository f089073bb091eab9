import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { SetupError } from '../../common/errors.ts';

const MAINTENANCE = 'maintenance-lock';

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
  const descriptor = tryLockFile(folder, 'lock');
  if (descriptor === undefined) throw new FolderInUseError(folder);
  // Made now, so that it belongs to the server's user whoever runs a backup.
  closeSync(openLockFile(folder, MAINTENANCE));
  return descriptor;
}

/** Held during a checkpoint and during a copy of the database, which must not overlap. */
export const lockMaintenance = (folder: string) => tryLockFile(folder, MAINTENANCE);

export function tryLockFile(folder: string, name: string) {
  const descriptor = openLockFile(folder, name);
  if (tryLock(descriptor)) return descriptor;
  closeSync(descriptor);
  return undefined;
}

function openLockFile(folder: string, name: string) {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return openSync(join(folder, name), 'a+', 0o600);
  } catch (cause) {
    throw new SetupError(`The data folder ${folder} cannot be used: ${(cause as Error).message}`, { cause });
  }
}
