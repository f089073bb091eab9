import { closeSync, existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError } from '../../common/errors.ts';
import { lockMaintenance } from './lock.ts';

const LOG = 'pg_wal';
const CONTROL = join('global', 'pg_control');
const ATTEMPTS = 3;

/** PostgreSQL removes its temporary files as it goes. */
function ignoreVanished(error: NodeJS.ErrnoException) {
  if (error.code !== 'ENOENT') throw error;
}

async function copyTree(from: string, to: string) {
  await mkdir(to, { recursive: true, mode: 0o700 });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    if (entry.name === LOG) continue;
    const copy = entry.isDirectory() ? copyTree : copyFile;
    await copy(join(from, entry.name), join(to, entry.name)).catch(ignoreVanished);
  }
}

/**
 * The tables' files change as they are copied. The log, copied last, holds a whole image of each page that changed
 * since the last checkpoint, so opening the copy replays it to one moment. That holds only if no checkpoint came between.
 */
async function copyBetweenCheckpoints(from: string, to: string) {
  await rm(to, { recursive: true, force: true });
  const control = await readFile(join(from, CONTROL));
  await copyTree(from, to);
  await copyTree(join(from, LOG), join(to, LOG));
  await writeFile(join(to, CONTROL), control);
  return control.equals(await readFile(join(from, CONTROL)));
}

export const hasEmbedded = (dataDir: string) => existsSync(join(dataDir, 'database'));

/** Copies the embedded database into another data folder. A server that runs on it waits for nothing. */
export async function copyEmbedded(dataDir: string, target: string) {
  let lock = lockMaintenance(dataDir);
  for (; lock === undefined; lock = lockMaintenance(dataDir)) await sleep(100);
  try {
    // A server also makes a checkpoint as it starts or stops.
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (await copyBetweenCheckpoints(join(dataDir, 'database'), join(target, 'database'))) return;
    }
    throw new SetupError(`The server on ${dataDir} kept starting or stopping while its database was copied.`);
  } finally {
    closeSync(lock);
  }
}
