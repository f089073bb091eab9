// Builds a clean dist/.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { compile } from './compile.mjs';

rmSync('dist', { recursive: true, force: true });
compile('dist');
execSync('tsc --noCheck --project tsconfig.client.json', { stdio: 'inherit' });
// npm does this when it installs the command, but a linked checkout would lose it at the next build.
chmodSync('dist/cli/main.cjs', 0o755);
