// Compiles src/ into a clean dist/. Types are checked by `npm run lint`.
import { execSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';

rmSync('dist', { recursive: true, force: true });
execSync('tsc --noCheck', { stdio: 'inherit' });
execSync('tsc --noCheck --project tsconfig.client.json', { stdio: 'inherit' });
// npm does this when it installs the command, but a linked checkout would lose it at the next build.
chmodSync('dist/cli/main.js', 0o755);
