import { once } from 'node:events';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createInstallation } from '../../test/kit/processes.ts';

export const BUILD = resolve(process.env.BENCH_BUILD ?? 'dist');

export const SETTINGS = {
  CHECKREIN_LOG_LEVEL: 'warn',
  NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(new URL('heap-probe.cjs', import.meta.url)))}`,
};

/** Gives `work` a server on a database of its own, and removes both afterwards. */
export async function withServer(work, options = {}) {
  const installation = await createInstallation(BUILD, options);
  try {
    const server = await installation.start(SETTINGS);
    server.child.stderr.pipe(process.stderr);
    return await work(server.url, installation, server);
  } finally {
    await installation.remove();
  }
}

/** The server's memory after a full garbage collection. */
export async function memoryOf({ child }) {
  child.kill('SIGUSR2');
  return JSON.parse((await once(child.stdout, 'data'))[0]);
}
