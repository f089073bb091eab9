import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { postJson, type ReplyLimits, readJson, withTimeout } from '../../common/post-json.ts';
import type { Ask } from '../../engine/flow/index.ts';

const runCommand = ([program = '', ...args]: readonly string[], cwd: string, request: object, limits: ReplyLimits) =>
  withTimeout(limits.timeoutMs, async (signal) => {
    const child = spawn(program, args, { cwd, stdio: ['pipe', 'pipe', 'inherit'] });
    signal.addEventListener('abort', () => {
      child.kill('SIGKILL');
      child.stdout.destroy();
    });
    // A command may answer without reading its request.
    child.stdin.on('error', () => {}).end(JSON.stringify(request));
    const exit = once(child, 'exit').then(([code, endedBy]) => {
      if (code !== 0) throw new Error(`The command ended with ${endedBy ?? `status ${code}`}.`);
    });
    // A command that fails says more by its status than by its empty output.
    const reply = readJson(child.stdout, limits.maxBodyBytes).catch(async (error: unknown) => {
      if (child.stdout.readableEnded) await exit;
      throw error;
    });
    return (await Promise.all([reply, exit]))[0];
  });

/** Reaches externals as the person who runs the command. A program runs in the folder of the file that binds it. */
export const asker =
  (limits: ReplyLimits): Ask =>
  async ({ binding: { command, url, builtin, tokenEnv, file }, request }) => {
    if (command) return runCommand(command, dirname(file), request, limits);
    if (!url) throw new Error(`The built-in "${builtin}" is not supported.`);
    const token = tokenEnv && process.env[tokenEnv];
    if (tokenEnv && !token) throw new Error(`The environment variable ${tokenEnv} is not set.`);
    return postJson(fetch, url, request, limits, token);
  };
