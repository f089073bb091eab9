// npm runs this after installing in a checkout, before packing, and when installing from a git URL.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// `npm install --global git+URL` gets here without the compiler, and its flags are inherited unless overridden.
if (!existsSync('node_modules/typescript')) {
  npm('ci --global=false --location=project --prefix=. --include=dev --ignore-scripts --no-audit --no-fund');
}
npm('run build');

function npm(command) {
  // Standard output is left to npm, whose `pack` prints the archive's name there.
  execSync(`npm ${command}`, { stdio: ['ignore', process.stderr, process.stderr] });
}
