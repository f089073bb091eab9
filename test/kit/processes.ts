import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import postgres from 'postgres';

/** A superuser's URL. With it the tests run on that server; without it, on the embedded database. */
export const POSTGRES = process.env.TEST_DATABASE_URL;

export const OWNER_KEY = 'the-admin-key-of-the-test-servers';

const unrelated = Object.entries(process.env).filter(
  ([name]) => !/^(CHECKREIN_|DATABASE_URL$|HOST$|PORT$|NODE_ENV$)/.test(name),
);

/** Runs the built command. `exited` gives its exit code and all that it printed. */
export function launch(build: string, args: string[], env = {}, options = {}) {
  const child = spawn(process.execPath, [join(build, 'cli/main.cjs'), ...args], {
    env: { ...Object.fromEntries(unrelated), ...env },
    ...options,
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output.stdout += text;
  });
  child.stderr.setEncoding('utf8').on('data', (text) => {
    output.stderr += text;
  });
  const exited = once(child, 'close').then(([code]) => ({ code, ...output }));
  const printed = (pattern: RegExp) =>
    new Promise<RegExpMatchArray>((resolve, reject) => {
      const look = () => {
        const match = output.stdout.match(pattern);
        if (match) resolve(match);
      };
      child.stdout.on('data', look);
      exited.then(() => reject(new Error(`It exited without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
      look();
    });
  return { child, output, exited, printed };
}

/** A data folder and, on PostgreSQL, a database, on which any number of servers can be started. */
export async function createInstallation(build: string, { embedded = !POSTGRES } = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), 'checkrein-test-'));
  const name = `checkrein_${randomBytes(6).toString('hex')}`;
  const superuser = embedded ? undefined : postgres(POSTGRES, { max: 1, onnotice: false });
  await superuser?.unsafe(`create database ${name}`);
  const databaseUrl = superuser && Object.assign(new URL(POSTGRES), { pathname: name }).href;
  const env = {
    PORT: '0',
    CHECKREIN_SECRET: 'the-secret-of-the-test-servers-vault',
    CHECKREIN_DATA_DIR: dataDir,
    CHECKREIN_ADMIN_KEY: OWNER_KEY,
    DATABASE_URL: databaseUrl,
  };
  const running = [];

  return {
    dataDir,
    databaseUrl,
    env,

    async start(settings = {}) {
      const server = launch(build, ['serve'], { ...env, ...settings });
      const stop = (signal = 'SIGTERM') => {
        server.child.kill(signal);
        return server.exited;
      };
      running.push(stop);
      const [, url] = await server.printed(/ready at (\S+)\/graphql/);
      return { ...server, url, stop };
    },

    /** Direct access, as a database's owner has it. The embedded database needs its server stopped. */
    async withSql(work) {
      const { openDatabase } = await import(join(build, 'db/database.js'));
      const database = await openDatabase({ dataDir, databaseUrl, poolSize: 2 }, { logger: console });
      try {
        return await work(database.sql);
      } finally {
        await database.close();
      }
    },

    async remove() {
      await Promise.all(running.map((stop) => stop('SIGKILL')));
      await superuser?.unsafe(`drop database ${name} with (force)`);
      await superuser?.end();
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}
