import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from './kit/audit.ts';
import { appa, HEAD, tool } from './kit/flow.ts';
import { checkrein } from './kit/index.ts';

const BATTERIES = join(import.meta.dirname, '../batteries');
const NAMES = readdirSync(BATTERIES);

async function passes(policy, ...tests) {
  const result = await checkrein(['policy', 'test', policy, ...tests, '--internal-domain', 'example.com']).exited;
  expect(result.code, JSON.stringify(result)).toBe(0);
}

test.for(NAMES)('%s describes itself, and passes its tests', async (name) => {
  const tests = join(BATTERIES, name, 'tests');
  expect(readFileSync(join(BATTERIES, name, 'battery.toml'), 'utf8')).toMatch(/^# \S.*\.\r?\n/);
  expect(readdirSync(tests).filter((file) => file.endsWith('.appa'))).not.toEqual([]);
  await passes(join(tests, 'policy.toml'), tests);
});

test('the batteries behave the same when all are included together, by name', async () => {
  const root = folder();
  const include = JSON.stringify(NAMES.map((name) => `batteries/${name}`));
  writeFileSync(join(root, 'policy.toml'), `include = ${include}\n[policy]\nversion = 2\n`);
  // Checkrein's own tests need a root with another trust chain.
  const tests = NAMES.filter((name) => name !== 'checkrein').map((name) => join(BATTERIES, name, 'tests'));
  await passes(join(root, 'policy.toml'), ...tests);
});

test("the command finds a battery of one's own by name, and always includes Checkrein's", async () => {
  const root = folder();
  mkdirSync(join(root, 'batteries/crm'), { recursive: true });
  writeFileSync(
    join(root, 'batteries/crm/battery.toml'),
    HEAD + tool('mcp/crm/read', 'delta = { trust = "suspicious" }'),
  );
  writeFileSync(join(root, 'policy.toml'), `include = ["batteries/crm"]\n${HEAD}`);
  const remember = 'mcp/checkrein/remember';
  writeFileSync(join(root, 'memory.appa'), appa([remember, 'allow'], ['mcp/crm/read', 'allow'], [remember, 'deny']));
  await passes(join(root, 'policy.toml'), root);
});
