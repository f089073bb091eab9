import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WORKFLOWS } from './fleet.ts';

/** The grid written in Rego. With it, and `opa` on the PATH, Open Policy Agent is measured too. */
const POLICY = process.env.BENCH_REGO;

export const hasOpa = () => Boolean(POLICY) && spawnSync('opa', ['version']).status === 0;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Open Policy Agent as a server with the fleet's grid, and its decision log going to a file. */
export async function startOpa({ agents, tools }, settings = {}, logging = true) {
  const folder = mkdtempSync(join(tmpdir(), 'checkrein-opa-'));
  const data = {
    paused: false,
    tools: Object.fromEntries(tools.map(({ name, workflow }) => [name, workflow])),
    defaults: Object.fromEntries(WORKFLOWS.map((workflow) => [workflow, 'ALLOW'])),
    agents: Object.fromEntries(agents.map(({ id, denied }) => [id, denied ? { [denied]: 'DENY' } : {}])),
    ceilings: { apply_scenario: 900 },
  };
  writeFileSync(join(folder, 'data.json'), JSON.stringify(data));
  const address = `127.0.0.1:${await freePort()}`;
  const log = openSync(join(folder, 'decisions.log'), 'w');
  const flags = [
    '--server',
    `--addr=${address}`,
    '--log-level=error',
    '--skip-version-check',
    `--set=decision_logs.console=${logging}`,
  ];
  const child = spawn('opa', ['run', ...flags, POLICY, join(folder, 'data.json')], {
    stdio: ['ignore', log, log],
    env: { ...process.env, ...settings },
  });
  const stop = () => {
    child.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true });
  };
  process.once('exit', stop);
  for (let tries = 0; !(await fetch(`http://${address}/health`).catch(() => {}))?.ok; tries++) {
    if (tries === 100) throw new Error('Open Policy Agent did not start.');
    await sleep(100);
  }
  return { url: `http://${address}/v1/data/gate/decision`, stop };
}
