import { readdirSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { SetupError } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import { readTextFile } from '../../common/text-file.ts';
import { FlowError, loadPolicy, matchesGlob, type SourceFile } from '../../engine/flow/index.ts';
import { batteryFile, batteryName, OWN_BATTERY, SHIPPED } from '../../features/flow/shipped.ts';
import { plainText } from '../../features/versions/diff.ts';
import { warn } from '../output.ts';

export const readSource = (path: string): SourceFile => ({ path, text: plainText(readTextFile(path)) });

function included(root: string, pattern: string) {
  const path = isAbsolute(pattern) ? pattern : join(dirname(root), pattern);
  const name = batteryName(pattern);
  if (name) {
    const shipped = SHIPPED.get(name);
    return [shipped ? batteryFile(shipped) : readSource(join(path, 'battery.toml'))];
  }
  if (!basename(path).includes('*')) return [readSource(path)];
  return readdirSync(dirname(path))
    .filter((name) => matchesGlob(basename(path), name))
    .map((name) => readSource(join(dirname(path), name)));
}

export function readPolicy(path: string, internalDomains?: string[]) {
  const always = [batteryFile(present(SHIPPED.get(OWN_BATTERY)))];
  const policy = loadPolicy(readSource(join(path)), (pattern) => included(path, pattern), { internalDomains, always });
  for (const { file, line, reason } of policy.warnings) warn(`${file}:${line}: warning: ${reason}`);
  return policy;
}

/** A file as it is, or the `.appa` files anywhere in a folder. */
export function testFiles(path: string) {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) => /\.appa$/i.test(name));
  if (names.length === 0) throw new SetupError(`${path} holds no .appa file.`);
  return names.sort().map((name) => join(path, name));
}

/** Reports a file that is faulty or cannot be read, and sets exit status 2. */
export function reporting<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    const isUnreadable = error instanceof Error && 'syscall' in error;
    if (!(isUnreadable || error instanceof FlowError || error instanceof SetupError)) throw error;
    warn(error.message);
    process.exitCode = 2;
    return undefined;
  }
}
