// npm runs this after installing in a checkout, before packing, and when installing from a git URL.
import { execSync } from 'node:child_process';
import { copyFileSync, existsSync, lstatSync, mkdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

// To prepare `npm install --global git+URL`, npm runs a second install in a temporary clone, and that one inherits
// --global. It installs no compiler, and replaces the half-installed package with a link to the clone.
const destination =
  process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global === 'true' && takeBackDestination();

if (!existsSync('node_modules/typescript')) install('.', '--include=dev');
npm('run build', '.');

if (destination) {
  // The outer npm may still be unpacking into node_modules. Node looks in dist/node_modules first.
  const dist = join(destination, 'dist');
  mkdirSync(dist);
  for (const file of ['package.json', 'package-lock.json']) copyFileSync(file, join(dist, file));
  install(dist, '--omit=dev');
}

/** Turns that link into an empty folder again, and returns its path. */
function takeBackDestination() {
  const path = join(execSync('npm root --global', { encoding: 'utf8' }).trim(), 'checkrein');
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return undefined;
  unlinkSync(path);
  mkdirSync(path);
  return path;
}

function install(folder, flag) {
  npm(`ci ${flag} --global=false --location=project --prefix=. --ignore-scripts --no-audit --no-fund`, folder);
}

function npm(command, cwd) {
  // Standard output is left to npm, whose `pack` prints the archive's name there.
  execSync(`npm ${command}`, { cwd, stdio: ['ignore', process.stderr, process.stderr] });
}
