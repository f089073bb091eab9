import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Client, checkrein, test } from './kit/index.ts';

const FLEET = readFileSync('examples/fleet.toml', 'utf8');

function setup(as, text, ...flags) {
  const cwd = mkdtempSync(join(tmpdir(), 'checkrein-setup-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'fleet.toml'), text);
  return checkrein(['setup', 'fleet.toml', ...flags], { CHECKREIN_URL: as.url, CHECKREIN_KEY: as.key }, { cwd }).exited;
}

const lastEvent = (admin) => admin.run('{ events(first: 1) { nodes { id } } }');

test('creates a fleet, and changes only what differs when run again', async ({ admin }) => {
  const { stdout } = await setup(admin, FLEET);
  const keys = [...stdout.matchAll(/shown once: (\S+)/g)].map(([, key]) => key);
  expect(keys).toHaveLength(3);
  expect(await new Client(admin.url, keys[0]).run('{ viewer { agent { handle name tier } } }')).toEqual({
    agent: { handle: 'support', name: 'Support desk', tier: 'ASSIST' },
  });

  const before = await lastEvent(admin);
  const edited = FLEET.replace('"assist"', '"act"');
  expect((await setup(admin, `\ufeff${FLEET.replaceAll('\n', '\r\n\r\n')}`)).stdout).toBe('Nothing to change.\n');
  expect((await setup(admin, edited, '--dry-run')).stdout).toContain('Would make 1 change.');
  expect(await lastEvent(admin)).toEqual(before);

  const change = JSON.parse((await setup(admin, edited, '--json')).stdout);
  expect(change).toEqual({ action: 'update', kind: 'agent', name: 'support', set: { tier: 'ACT' } });
  expect(await admin.run('{ agent(id: "support") { tier } }')).toEqual({ tier: 'ACT' });
});

test.for([
  [
    '[agents.a]\nteir = "act"\n[agents.b]\ntier = "boss"',
    /agents\.a\.teir: is not a known key.*agents\.b\.tier: must be/s,
  ],
  ['[agent.a]', /fleet\.toml: agent: is not a known key/],
  ['[agents."a b"]\n[tools.x]', /agents\."a b": a handle is.*tools\.x\.workflow: is required/s],
  ['[agents.SUPPORT]\n[tools.x]\nworkflow = "nope"', /SUPPORT: is listed twice.*tools\.x\.workflow: there is no/s],
  ['tier = act', /fleet\.toml:\d+:8: /],
])('names each fault and changes nothing: %j', async ([more, fault], { admin }) => {
  const before = await lastEvent(admin);
  expect(await setup(admin, `${FLEET}\n${more}`)).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(fault),
  });
  expect(await lastEvent(admin)).toEqual(before);
});

test('a key that could do only a part does nothing', async ({ admin }) => {
  const scopes = ['agents:read', 'permissions:read', 'permissions:update'];
  const partial = await admin.createKey('CUSTOM', { scopes });
  expect(await setup(partial, FLEET)).toMatchObject({ stdout: '', stderr: expect.stringContaining('agents:update') });
});
