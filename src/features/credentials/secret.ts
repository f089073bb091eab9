import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SetupError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import type { Config } from '../../config.ts';

export const secretFile = (dataDir: string) => join(dataDir, 'secret');

/** Like `findSecret`, but never makes one. */
export const readSecret = async (config: Config) =>
  existsSync(secretFile(config.dataDir)) ? findSecret(config) : config.secret;

/** The setting, or else the embedded database's own secret. Call it while holding the data folder's lock. */
export async function findSecret({ secret, databaseUrl, dataDir }: Config) {
  if (secret || databaseUrl) return secret;
  const file = secretFile(dataDir);
  try {
    if (!existsSync(file)) {
      // Renamed into place, so that no crash leaves half a secret.
      await writeFile(`${file}.new`, `${randomBytes(32).toString('base64url')}\n`, { mode: 0o600, flush: true });
      await rename(`${file}.new`, file);
    }
    return (await readFile(file, 'utf8')).trim();
  } catch (error) {
    throw new SetupError(`Cannot keep the secret in ${file}: ${rootCause(error).message}.`);
  }
}
