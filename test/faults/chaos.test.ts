import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BUILD, install, POSTGRES, parallel } from '../kit/index.ts';
import { createInstallation } from '../kit/processes.ts';
import { readLogs, violations } from './kit/checker.ts';
import { createClients, seeded } from './kit/clients.ts';
import { blocked, connect, holding, PATIENCE, startPostgres } from './kit/servers.ts';

const SEED = Number(process.env.FAULT_SEED ?? 1);
const MAX_STEPS = 20_000;

/** Pauses an agent on one node while another is halfway through committing a batch. */
async function stopDuringBatch(sql, { admin, agents: [agent], call, pausedOnPurpose }, [first, second]) {
  await call(agent, first, 'search');
  const pending = [];
  await holding(sql, 'lock table decisions in share mode', async () => {
    pending.push(call(agent, first, 'search'));
    await expect.poll(() => blocked(sql), PATIENCE).toBe(1);
    let returned = false;
    const stop = admin.on(second).intervene('pause', agent);
    pending.push(stop.then(() => (returned = true)));
    await expect.poll(async () => returned || (await blocked(sql)) > 1, PATIENCE).toBe(true);
  });
  await Promise.all(pending);
  return pausedOnPurpose();
}

describe.runIf(POSTGRES)('the promises', () => {
  test(`hold while nodes and PostgreSQL fail (seed ${SEED})`, { timeout: 300_000 }, async () => {
    const { url, sql, restart } = await startPostgres();
    const installation = await install({ embedded: true });
    // A role for each node tells whose backend holds the lock.
    const start = (i) =>
      installation.start({ DATABASE_URL: Object.assign(new URL(url), { username: `node${i}` }).href });
    const servers = await parallel(3, async (i) => {
      await sql.unsafe(`create role node${i} superuser login password '${new URL(url).password}'`);
      return start(i);
    });
    const nodes = () => servers.flatMap((server) => server?.url ?? []);
    const clients = await createClients(nodes);
    const { admin, agents, seen } = clients;

    (await stopDuringBatch(sql, clients, nodes()))();
    await admin.intervene('resume', agents[0]);

    /** Waits until the clients have got on: more calls are allowed, and another stop has returned. */
    async function progress() {
      const counts = () => [
        seen.calls.filter(({ decision }) => decision?.outcome === 'ALLOW').length,
        seen.stops.length,
      ];
      const [allowed, stops] = counts();
      await expect.poll(() => counts()[0] > allowed + 15 && counts()[1] > stops + 1, PATIENCE).toBe(true);
    }
    const writers = (i) => sql`from pg_stat_activity where usename = ${`node${i}`} and backend_xid is not null`;
    const faults = {
      async kill(i) {
        const server = servers[i];
        servers[i] = undefined;
        await server.stop('SIGKILL');
        servers[i] = await start(i);
      },
      async freeze(i) {
        const frozenOnLock = async () => {
          servers[i].child.kill('SIGSTOP');
          const held = await sql`select ${writers(i)} and wait_event = 'ClientRead'`;
          return held.length > 0 || !servers[i].child.kill('SIGCONT');
        };
        await expect.poll(frozenOnLock, PATIENCE).toBe(true);
        await expect.poll(async () => (await sql`select ${writers(i)}`).length, PATIENCE).toBe(0);
        servers[i].child.kill('SIGCONT');
      },
      async terminate(i) {
        const terminated = async () => (await sql`select pg_terminate_backend(pid) ${writers(i)}`).length;
        for (let n = 0; n < 3; n++) await expect.poll(terminated, PATIENCE).toBeGreaterThan(0);
      },
      crash: () => restart('immediate'),
      restart: () => restart('fast'),
    };

    let running = true;
    let turn = 0;
    const steps = [
      ...Array(6).fill(clients.randomCall),
      clients.raceForApproval,
      (pick) => (clients.controls[turn++] ?? pick(clients.controls))(pick),
    ];
    const working = steps.map(async (step, i) => {
      const pick = seeded(SEED * 100 + i);
      for (let n = 0; running && n < MAX_STEPS; n++) await step(pick);
    });
    clients.follow('events', 'ws', seeded(SEED * 100 + 50));
    clients.follow('decisions', 'sse', seeded(SEED * 100 + 51));
    const pick = seeded(SEED);
    async function injectFaults() {
      const left = [...Object.keys(faults), 'kill', 'terminate'];
      while (left.length > 0) {
        await progress();
        const [fault] = left.splice(left.indexOf(pick(left)), 1);
        await faults[fault](pick([0, 1, 2]));
      }
      await progress();
    }
    await Promise.all([...working, injectFaults().finally(() => (running = false))]);
    await clients.exhaustLimits(pick);

    const logs = await readLogs(admin.on(nodes()[0]));
    for (const [log, entries] of Object.entries(seen.streamed)) {
      await expect.poll(() => entries.at(-1)?.sequence, PATIENCE).toBe(logs[log].at(-1).sequence);
    }
    expect([...violations(seen, logs)]).toEqual([]);
    expect(servers.map(({ child }) => child.exitCode)).toEqual([null, null, null]);
    expect(new Set(seen.stops.map(({ kind }) => kind)).size).toBe(clients.controls.length);
  });

  test('are found broken in a build without the lock', async () => {
    const build = resolve(mkdtempSync('.build-'));
    onTestFinished(() => rmSync(build, { recursive: true }));
    cpSync(BUILD, build, { recursive: true });
    const ledger = join(build, 'db/ledger.js');
    const parts = readFileSync(ledger, 'utf8').split(' for update');
    expect(parts).toHaveLength(2);
    writeFileSync(ledger, parts.join(''));

    const installation = await createInstallation(build);
    onTestFinished(() => installation.remove());
    const nodes = await parallel(2, async () => (await installation.start()).url);
    const clients = await createClients(() => nodes);
    await stopDuringBatch(connect(installation.databaseUrl), clients, nodes);
    const found = [...violations(clients.seen, await readLogs(clients.admin))];
    expect(found.map(({ promise }) => promise)).toContain('A stop is a stop');
  });
});
