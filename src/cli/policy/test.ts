import { SetupError } from '../../common/errors.ts';
import { distinct } from '../../common/maps.ts';
import { parseTest, runTest, type TestResult } from '../../engine/flow/index.ts';
import { print } from '../output.ts';
import { asker } from './ask.ts';
import { readPolicy, readSource, reporting, testFiles } from './files.ts';

const describe = (result: TestResult) =>
  result.status === 'passed'
    ? `ok    ${result.file} (calls: ${result.steps})`
    : `${result.status === 'mismatch' ? 'FAIL ' : 'ERROR'} ${result.file}:${result.line}: ${result.reason}`;

function readTest(file: string) {
  const parsed = parseTest(readSource(file));
  if (parsed.steps.length === 0) throw new SetupError(`${file} holds no call, so it tests nothing.`);
  return parsed;
}

export async function test(path: string, paths: string[], { internalDomain }: { internalDomain?: string[] }) {
  const policy = reporting(() => readPolicy(path, internalDomain));
  if (!policy) return;
  const ask = asker(policy.limits);
  const totals = { passed: 0, mismatch: 0, 'cannot-run': 0 };
  const found = paths.map((given) => reporting(() => testFiles(given)));
  totals['cannot-run'] += found.filter((files) => !files).length;
  for (const file of distinct(found.flatMap((files) => files ?? []))) {
    const parsed = reporting(() => readTest(file));
    const result = parsed && (await runTest(policy, parsed, ask));
    totals[result?.status ?? 'cannot-run']++;
    if (result) print([describe(result)]);
  }
  print([`${totals.passed} passed, ${totals.mismatch} failed, ${totals['cannot-run']} could not run.`]);
  process.exitCode = totals['cannot-run'] > 0 ? 2 : Math.min(totals.mismatch, 1);
}
