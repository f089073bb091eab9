import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Connection, endpointOf } from '../client/request.ts';
import { dataFolder } from '../common/data-folder.ts';
import { SetupError } from '../common/errors.ts';

// Not readConfig: a fault in a setting that only the server uses must not stand in the way of a stop.
const setting = (name: string) => process.env[name]?.trim() || undefined;

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

function localUrl() {
  const host = setting('HOST') ?? '127.0.0.1';
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${setting('PORT') ?? 4000}`;
}

function savedKey({ hostname, origin }: URL) {
  if (!LOOPBACK.test(hostname)) {
    throw new SetupError(`Set CHECKREIN_KEY to a key for ${origin}. The saved admin key is only sent to this machine.`);
  }
  const file = join(dataFolder(process.env.CHECKREIN_DATA_DIR), 'admin-key');
  try {
    return readFileSync(file, 'utf8').trim();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SetupError(`No key: CHECKREIN_KEY is not set, and ${file} cannot be read (${code}).`);
  }
}

/** Where a person's commands go, and as whom. */
export function personConnection(): Connection {
  const url = setting('CHECKREIN_URL') ?? localUrl();
  const endpoint = endpointOf(url);
  const key = setting('CHECKREIN_KEY') ?? setting('CHECKREIN_ADMIN_KEY') ?? savedKey(endpoint);
  if (!/^[ -~]+$/.test(key)) throw new SetupError('The key must be one line of printable ASCII. Check CHECKREIN_KEY.');
  return { url, key };
}
