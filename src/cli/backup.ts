import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { SetupError } from '../common/errors.ts';
import { type Config, readConfig } from '../config.ts';
import { copyEmbedded, hasEmbedded } from '../db/embedded/copy.ts';
import { tryLockFile } from '../db/embedded/lock.ts';
import { databaseName, failing, withDatabase } from '../features/backup/connection.ts';
import { dump } from '../features/backup/dump.ts';
import { readSecret, secretFile } from '../features/credentials/secret.ts';
import { removeAtExit, writeNewFile } from './new-file.ts';
import { print, warn } from './output.ts';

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

async function write(config: Config, output: Writable) {
  const secret = await readSecret(config);
  return withDatabase(await readableSource(config), (db) => dump(db, output, secret));
}

export async function backup(file: string) {
  const config = readConfig(process.env);
  const { header, totalRows } = await writeNewFile(file, (output) =>
    write(config, output).catch(failing(`Cannot back up to ${file}`)),
  );
  print([`Backed up ${totalRows} rows from ${databaseName(config)} to ${file}.`]);
  if (!header.secret) return;
  const secret = config.secret || config.databaseUrl ? 'CHECKREIN_SECRET' : secretFile(config.dataDir);
  print([`Its credentials are encrypted with ${secret}, which is not in the backup. Keep that too, elsewhere.`]);
  if (!header.secret.proof) warn('CHECKREIN_SECRET is not set here, so a restore cannot tell a wrong one.');
}
