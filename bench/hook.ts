import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { OWNER_KEY } from '../test/kit/processes.ts';
import { interleave, median, table } from './kit/report.ts';

const ROUNDS = 200;

/** The hook's whole process, from spawn to exit, against a Node that does nothing. */
export async function run(url: string) {
  const home = mkdtempSync(join(tmpdir(), 'checkrein-bench-'));
  const main = resolve(process.env.BENCH_BUILD ?? 'dist', 'cli/main.cjs');
  const time = (args: string[], env = {}, input = '') => {
    const start = performance.now();
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd: home,
      env: { HOME: home, ...env },
      input,
    });
    if (status !== 0 || (input && stdout.length > 0)) throw new Error(`${args.join(' ')}: ${stdout}${stderr}`);
    return performance.now() - start;
  };
  try {
    time([main, 'hook', 'install', '--tier', 'ACT'], { CHECKREIN_URL: url, CHECKREIN_KEY: OWNER_KEY });
    const keys = join(home, '.config/checkrein');
    const env = { CHECKREIN_HOOK_FILE: join(keys, readdirSync(keys)[0]) };
    const call = {
      session_id: 'bench',
      cwd: home,
      tool_name: 'Bash',
      tool_input: { command: 'npm test -- a.test.ts' },
    };
    const hook = (hook_event_name: string, id: number) =>
      time([main, 'hook'], env, JSON.stringify({ ...call, hook_event_name, tool_use_id: `toolu_${id}` }));
    let calls = 0;
    const results = await interleave(
      {
        'node -e 0': async () => time(['-e', '0']),
        'PreToolUse, allowed': async () => hook('PreToolUse', ++calls),
        PostToolUse: async () => hook('PostToolUse', calls),
      },
      ROUNDS,
    );
    const bare = median(results['node -e 0']);
    const rows = Object.entries(results).map(([name, times]) => [name, median(times), median(times) / bare]);
    table('The Claude Code hook', ['Process', 'Median ms', 'To a bare Node'], rows);
  } finally {
    rmSync(home, { recursive: true });
  }
}
