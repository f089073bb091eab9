import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** Compiles src/ into a folder, for the package and for the tests alike. Types are checked by `npm run lint`. */
export function compile(folder) {
  const tsc = ['node_modules/typescript/bin/tsc', '--noCheck', '--outDir', folder];
  execFileSync(process.execPath, tsc, { stdio: 'inherit' });
  // The command is one CommonJS file that holds the hook, which so never waits for Node's ES module loader.
  buildSync({
    entryPoints: [join(folder, 'cli/main.js')],
    outfile: join(folder, 'cli/main.cjs'),
    bundle: true,
    platform: 'node',
    external: ['./program.js'],
  });
}
