import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import postgres from 'postgres';
import { onTestFinished } from 'vitest';

/** Only bounds a wait for something that must happen. */
export const PATIENCE = { timeout: 60_000, interval: 20 };

export function connect(url: string) {
  const sql = postgres(url, { max: 3, onnotice: false, backoff: 0.1 });
  onTestFinished(() => sql.end({ timeout: 0 }));
  return sql;
}

/** Runs a program until the test ends, and gives the first line of its output that matches. */
async function serve(command, args, pattern, stop) {
  const child = spawn(command, args, { env: { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` } });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    stop(child);
    await closed;
  });
  const lines = [];
  return new Promise<string>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => (pattern.test(line) ? resolve(line) : lines.push(line)));
    }
    closed.then(() => reject(new Error(`${command} exited:\n${lines.join('\n')}`)), reject);
  });
}

/** A PostgreSQL server that only this test uses. */
export async function startPostgres() {
  const untilInputEnds = ['sh', '-c', 'echo "$TEST_DATABASE_URL"; cat'];
  const url = await serve('scripts/with-postgres.sh', untilInputEnds, /^postgres:/, ({ stdin }) => stdin.end());
  const sql = connect(url);
  const [{ data_directory: data }] = await sql`show data_directory`;
  const [program] = readFileSync(join(data, 'postmaster.opts'), 'utf8').split(' ');
  const { uid, gid } = statSync(data);
  const restart = (mode) =>
    promisify(execFile)(join(dirname(program), 'pg_ctl'), ['restart', '--pgdata=data', '--log=log', `--mode=${mode}`], {
      cwd: dirname(data),
      uid,
      gid,
    });
  return { url, sql, restart };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** PgBouncer in transaction mode in front of one database. Gives the URL that leads through it. */
export async function startPooler(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const folder = mkdtempSync(join(tmpdir(), 'checkrein-pooler-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const port = await freePort();
  const [user, password] = [url.username, url.password].map(decodeURIComponent);
  writeFileSync(join(folder, 'users'), `"${user}" "${password}"\n`);
  writeFileSync(
    join(folder, 'settings'),
    `[databases]
${url.pathname.slice(1)} = host=${url.hostname} port=${url.port || 5432}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${folder}/users
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`,
  );
  // It refuses to run as root.
  const asUser = process.getuid() === 0 ? ['--user=postgres'] : [];
  if (asUser.length > 0) chmodSync(folder, 0o711);
  await serve('pgbouncer', [...asUser, join(folder, 'settings')], /process up/, (child) => child.kill('SIGKILL'));
  return Object.assign(url, { host: `127.0.0.1:${port}` }).href;
}

/** How many of this database's backends wait for a lock. */
export const blocked = async (sql) =>
  (await sql`select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`).length;

/** Runs `work` while a transaction holds what `statement` locks. */
export const holding = (sql, statement, work) =>
  sql.reserve().then(async (holder) => {
    try {
      await holder`begin`;
      await holder.unsafe(statement);
      return await work();
    } finally {
      await holder`rollback`;
      holder.release();
    }
  });
