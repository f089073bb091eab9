import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BUILD } from './kit/index.ts';

/** Runs the demo to its end, or until it prints `interruptAt`. */
async function demo(interruptAt?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'checkrein-test-'));
  // The user's own settings must have no effect on it.
  const env = { ...process.env, TMPDIR: folder, DATABASE_URL: 'not a URL', CHECKREIN_KEY: 'not a key' };
  const child = spawn(process.execPath, ['--import', 'tsx', 'scripts/demo.ts', BUILD], { env });
  onTestFinished(() => {
    child.kill();
    rmSync(folder, { recursive: true, force: true });
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text;
      if (interruptAt && !child.killed && output.includes(interruptAt)) child.kill('SIGINT');
    });
  }
  // The server shares the demo's standard error, so this waits for its end too.
  const [code] = await once(child, 'close');
  return { code, output, left: readdirSync(folder).filter((name) => name.startsWith('checkrein-')) };
}

test('the fleet works, is held, runs into a limit and is stopped', { timeout: 120_000 }, async () => {
  const story =
    /searched for.*DENY.*Held \(PERMISSION\).*refunded order 1042.*LIMITED.*cut short\. PAUSED.*Confirmed \(3\)/s;
  expect(await demo()).toEqual({ code: 0, output: expect.stringMatching(story), left: [] });
});

test('Ctrl-C leaves nothing behind', { timeout: 120_000 }, async () => {
  expect(await demo('waits for an answer')).toMatchObject({ code: 130, left: [] });
});
