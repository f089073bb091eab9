import { print } from '../output.ts';
import { readPolicy, reporting } from './files.ts';

export function check(path: string) {
  const policy = reporting(() => readPolicy(path));
  if (!policy) return;
  const { rules, catchAll, files, warnings } = policy;
  const counts = `rules: ${rules.length + (catchAll ? 1 : 0)}, files: ${files.length}, warnings: ${warnings.length}`;
  print([
    `${path} is valid (${counts}).`,
    ...(catchAll ? [] : ['It has no catch-all, so tools that it does not name cannot run.']),
  ]);
}
