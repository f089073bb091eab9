import { batteryPath, OWN_BATTERY } from '../../features/flow/shipped.ts';
import { print } from '../output.ts';
import { readPolicy, reporting } from './files.ts';

export function check(path: string) {
  const policy = reporting(() => readPolicy(path));
  if (!policy) return;
  const { catchAll, warnings } = policy;
  // The counts are of what the author wrote or chose.
  const files = policy.files.filter((file) => file !== batteryPath(OWN_BATTERY));
  const rules = policy.rules.filter(({ file }) => file !== batteryPath(OWN_BATTERY));
  const counts = `rules: ${rules.length + (catchAll ? 1 : 0)}, files: ${files.length}, warnings: ${warnings.length}`;
  print([
    `${path} is valid (${counts}).`,
    ...(catchAll ? [] : ['It has no catch-all, so tools that it does not name cannot run.']),
  ]);
}
