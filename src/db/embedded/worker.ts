import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { protocol } from '@electric-sql/pglite';
import { openStorage } from './storage.ts';

/** The exit status with which PGlite unwinds from an ordinary SQL error. */
const SQL_ERROR = 100;

let complaint: string | undefined;
let client: MessagePort | undefined;
let greeting: Uint8Array[] | undefined;

const database = await openStorage(workerData, (line) => {
  complaint ??= /\b(?:FATAL|PANIC): +(.*)/.exec(line)?.[1];
}).catch(die);

// PGlite swallows a crash, such as a failed write of the log, and would carry on with broken state.
const step = database.Module._PostgresMainLoopOnce;
database.Module._PostgresMainLoopOnce = () => {
  try {
    step();
  } catch (error) {
    if ((error as { status?: number }).status === SQL_ERROR) throw error;
    die(error);
  }
};

parentPort?.on('message', async (request: MessagePort | 'close') => {
  client?.close();
  if (request !== 'close') return serve(request);
  await database.close();
  process.exit(0);
});
parentPort?.postMessage('ready');

/** postgres.js writes whole protocol messages only, and the first is its start-up packet. */
function serve(port: MessagePort) {
  client = port;
  const reply = (bytes: Uint8Array<ArrayBuffer>) => port.postMessage(bytes, [bytes.buffer]);
  port.once('message', (startup: Uint8Array) => {
    for (const bytes of startSession(startup)) port.postMessage(bytes);
    port.on('message', (messages: Uint8Array) => client === port && run(messages, reply));
  });
}

/** There is only ever one session, so a client that reconnects gets it back wiped clean. */
function startSession(startup: Uint8Array): Uint8Array[] {
  if (greeting) {
    const { parse, query, sync } = protocol.serialize;
    // The failing statement keeps Sync from committing a batch that was left half sent.
    const reset = [parse({ text: 'abandoned' }), sync(), query('rollback'), query('discard all')];
    for (const message of reset) run(message, () => {});
    return greeting;
  }
  const answer: Uint8Array[] = [];
  run(startup, (bytes) => answer.push(bytes));
  greeting = answer;
  return answer;
}

/** Has finished when it returns: with `syncToFs` off, PGlite awaits nothing. */
function run(messages: Uint8Array, reply: (bytes: Uint8Array<ArrayBuffer>) => void) {
  database.execProtocolRawStream(messages, { syncToFs: false, onRawData: (bytes) => reply(bytes.slice()) }).catch(die);
}

function die(error: unknown): never {
  parentPort?.postMessage(new Error(complaint ?? (error as Partial<Error>).message ?? String(error)));
  process.exit(1);
}
