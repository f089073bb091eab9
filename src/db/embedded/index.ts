import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import { MessageChannel, Worker } from 'node:worker_threads';
import type postgres from 'postgres';
import { SetupError } from '../../common/errors.ts';
import { lockFolder, lockMaintenance } from './lock.ts';
import { maintain } from './maintain.ts';
import { portSocket } from './socket.ts';

export { FolderInUseError } from './lock.ts';

export interface Embedded {
  /** For one postgres.js client. There is a single session, so LISTEN and cancelling a query are refused. */
  options: postgres.Options<Record<never, never>>;
  /** Call each minute: PGlite neither vacuums nor checkpoints by itself. Skipped while a backup copies the files. */
  maintain(sql: postgres.Sql): Promise<void>;
  /** Call after the client has ended. Frees the folder. */
  close(): Promise<void>;
}

/** Spelled out in full, since postgres.js takes whatever is missing from PG* environment variables. */
const clientOptions = {
  host: 'embedded',
  port: 5432,
  user: 'postgres',
  database: 'postgres',
  ssl: false,
  sslnegotiation: null,
  channel_binding: 'disable',
  require_auth: 'none',
  target_session_attrs: 'any',
  max: 1,
  min: 0,
  max_pipeline: 100,
  idle_timeout: null,
  max_lifetime: null,
  connect_timeout: null,
  queue_timeout: 0,
  query_timeout: 0,
  cancel_timeout: 0,
  prepare: true,
  fetch_types: true,
  infer: false,
  debug: false,
} satisfies Embedded['options'];

/** Runs PostgreSQL (PGlite) in a worker thread on `dataDir/database`, which the first start creates. */
export async function openEmbedded(
  dataDir: string,
  onError: (error: Error, fatal: boolean) => void,
): Promise<Embedded> {
  const lock = lockFolder(dataDir);
  const folder = resolve(dataDir, 'database');
  const worker = new Worker(new URL('./worker.js', import.meta.url), {
    workerData: folder,
    execArgv: [],
    // Room for PostgreSQL to reach its own depth limit, which is an ordinary error, before the thread overflows.
    resourceLimits: { stackSizeMb: 64 },
  });
  let socket: Duplex | undefined;
  let closing = false;
  let failure: Error | undefined;

  worker.on('error', (error) => {
    failure = error;
  });
  worker.on('message', (report: Error | 'ready') => {
    if (report !== 'ready') failure = report;
  });
  const exited = new Promise<void>((done) => worker.once('exit', () => done())).then(() => closeSync(lock));
  const cause = () => failure?.message ?? 'its thread ended';

  const first = await Promise.race([once(worker, 'message').catch(() => []), exited]);
  if (first?.[0] !== 'ready') {
    await exited;
    throw new SetupError(`The database in ${folder} cannot be opened: ${cause()}`, { cause: failure });
  }
  void exited.then(() => {
    if (failure || !closing) onError(new Error(`The embedded database stopped: ${cause()}`, { cause: failure }), true);
  });

  function connect() {
    if (closing || worker.threadId === -1) throw new Error('The embedded database has stopped.');
    if (socket?.writable) throw new Error('The embedded database takes one connection at a time.');
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(port2, [port2]);
    socket = portSocket(port1);
    return socket;
  }

  return {
    options: { ...clientOptions, socket: connect },
    async maintain(sql) {
      const turn = lockMaintenance(dataDir);
      if (turn !== undefined) await maintain(sql).finally(() => closeSync(turn));
    },
    close() {
      closing = true;
      worker.postMessage('close');
      return exited;
    },
  };
}
