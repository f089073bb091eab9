import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from './kit/audit.ts';
import { checkrein } from './kit/index.ts';

const BATTERIES = join(import.meta.dirname, '../batteries');
const NAMES = readdirSync(BATTERIES);

async function passes(policy, ...tests) {
  const result = await checkrein(['policy', 'test', policy, ...tests]).exited;
  expect(result.code, JSON.stringify(result)).toBe(0);
}

test.for(NAMES)('%s describes itself, and passes its tests', async (name) => {
  const tests = join(BATTERIES, name, 'tests');
  expect(readFileSync(join(BATTERIES, name, 'battery.toml'), 'utf8')).toMatch(/^# \S.*\.\r?\n/);
  expect(readdirSync(tests).filter((file) => file.endsWith('.appa'))).not.toEqual([]);
  await passes(join(tests, 'policy.toml'), tests);
});

test('the batteries behave the same when all are included together', async () => {
  const root = folder();
  await cp(BATTERIES, root, { recursive: true });
  const include = JSON.stringify(NAMES.map((name) => `${name}/battery.toml`));
  writeFileSync(join(root, 'policy.toml'), `include = ${include}\n[policy]\nversion = 2\n`);
  // Checkrein's own tests need a root with another trust chain.
  const tests = NAMES.filter((name) => name !== 'checkrein').map((name) => join(root, name, 'tests'));
  await passes(join(root, 'policy.toml'), ...tests);
});
