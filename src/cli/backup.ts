import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { SetupError } from '../common/errors.ts';
import { syncDirectory } from '../common/sync.ts';
import { type Config, readConfig } from '../config.ts';
import { copyEmbedded, hasEmbedded } from '../db/embedded/copy.ts';
import { tryLockFile } from '../db/embedded/lock.ts';
import { failing, withDatabase } from '../features/backup/connection.ts';
import { dump } from '../features/backup/dump.ts';
import { readSecret, secretFile } from '../features/credentials/secret.ts';
import { print, warn } from './output.ts';

const removeAtExit = (path: string) => process.on('exit', () => rmSync(path, { recursive: true, force: true }));

/** Only one process can open the embedded database, so the backup reads a copy. */
async function readableSource(config: Config): Promise<Config> {
  const { databaseUrl, dataDir } = config;
  if (databaseUrl) return config;
  if (!hasEmbedded(dataDir)) throw new SetupError(`There is no database in ${dataDir}, and DATABASE_URL is not set.`);
  if (tryLockFile(dataDir, 'backup-lock') === undefined) throw new SetupError(`A backup of ${dataDir} is running.`);
  const copy = join(dataDir, 'backup-copy');
  removeAtExit(copy);
  await copyEmbedded(dataDir, copy);
  return { ...config, dataDir: copy };
}

async function write(config: Config, file: string) {
  const draft = `${file}.${randomBytes(4).toString('hex')}.part`;
  removeAtExit(draft);
  const secret = await readSecret(config);
  const written = await withDatabase(await readableSource(config), (db) => dump(db, draft, secret));
  await rename(draft, file);
  syncDirectory(dirname(file));
  return written;
}

export async function backup(file: string) {
  const config = readConfig(process.env);
  if (existsSync(file)) throw new SetupError(`${file} exists already.`);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  const { header, totalRows } = await write(config, file).catch(failing(`Cannot back up to ${file}`));
  print([`Backed up ${totalRows} rows to ${file}.`]);
  if (!header.secret) return;
  const secret = config.secret || config.databaseUrl ? 'CHECKREIN_SECRET' : secretFile(config.dataDir);
  print([`Its credentials are encrypted with ${secret}, which is not in the backup. Keep that too, elsewhere.`]);
  if (!header.secret.proof) warn('CHECKREIN_SECRET is not set here, so a restore cannot tell a wrong one.');
}
