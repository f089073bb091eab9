import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { request } from '../src/client/request.ts';
import { OWNER_KEY } from '../test/kit/processes.ts';
import { interleave, median, table } from './kit/report.ts';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 200);

/** The hook's whole process, from spawn to exit, against a Node that does nothing. */
export async function run(url: string) {
  const home = mkdtempSync(join(tmpdir(), 'checkrein-bench-'));
  const main = resolve(process.env.BENCH_BUILD ?? 'dist', 'cli/main.cjs');
  const time = ([program, ...args]: string[], env = {}, input = '') => {
    const start = performance.now();
    const { status, stdout, stderr } = spawnSync(program, args, {
      cwd: home,
      env: { HOME: home, ...env },
      input,
    });
    if (status !== 0 || (input.includes('ToolUse') && stdout.length > 0))
      throw new Error(`${args.join(' ')}: ${stdout}${stderr}`);
    return performance.now() - start;
  };
  try {
    const node = process.execPath;
    time([node, main, 'hook', 'install', '--tier', 'ACT'], { CHECKREIN_URL: url, CHECKREIN_KEY: OWNER_KEY });
    const keys = join(home, '.config/checkrein');
    const env = { CHECKREIN_HOOK_FILE: join(keys, readdirSync(keys)[0]) };
    const call = {
      session_id: 'bench',
      cwd: home,
      tool_name: 'Bash',
      tool_input: { command: 'npm test -- a.test.ts' },
    };
    const { hooks } = JSON.parse(readFileSync(join(home, '.claude/settings.local.json'), 'utf8'));
    let calls = 0;
    const event = (hook_event_name: string) =>
      JSON.stringify({ ...call, hook_event_name, tool_use_id: `toolu_${calls}` });
    const direct = (name: string) => time([node, main, 'hook'], env, event(name));
    const installed = (name: string) => time(['/bin/sh', '-c', hooks[name][0].hooks[0].command], {}, event(name));
    const fresh = (fire: typeof direct) => {
      calls++;
      return fire('PreToolUse');
    };
    await request({ url, key: OWNER_KEY }, 'mutation { applyPolicyTemplates { id } }');
    direct('SessionStart');
    const results = await interleave(
      {
        'node -e 0': async () => time([node, '-e', '0']),
        'PreToolUse, allowed': async () => fresh(direct),
        PostToolUse: async () => direct('PostToolUse'),
        'PreToolUse, as installed': async () => fresh(installed),
        'PostToolUse, as installed': async () => installed('PostToolUse'),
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
