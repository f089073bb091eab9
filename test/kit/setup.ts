import { mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { compile } from '../../scripts/compile.mjs';
import { createInstallation, POSTGRES } from './processes.ts';

/** Builds the command, and starts the servers that most tests share: two on PostgreSQL, else one. */
export default async function setup({ provide }) {
  const build = resolve(mkdtempSync('.build-'));
  let installation: Awaited<ReturnType<typeof createInstallation>> | undefined;
  const teardown = async () => {
    await installation?.remove();
    rmSync(build, { recursive: true, force: true });
  };
  try {
    compile(build);
    installation = await createInstallation(build);
    const [first, second = first] = await Promise.all([
      installation.start(),
      ...(POSTGRES ? [installation.start()] : []),
    ]);
    for (const { child } of new Set([first, second])) child.stderr.pipe(process.stderr);
    provide('build', build);
    provide('nodes', [first.url, second.url]);
  } catch (error) {
    await teardown();
    throw error;
  }
  return teardown;
}
