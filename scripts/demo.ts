// A scripted fleet on a real, throwaway server. Takes the folder of the built command, which is dist/ if left out.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Checkrein, type Held, Refusal } from '../src/client/index.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const main = join(process.argv[2] ?? join(root, 'dist'), 'cli/main.js');
const dataDir = mkdtempSync(join(tmpdir(), 'checkrein-demo-'));

// None of the user's settings, which could point at a real server or database.
const env: NodeJS.ProcessEnv = { PORT: '0', CHECKREIN_DATA_DIR: dataDir, CHECKREIN_LOG_LEVEL: 'error' };
const running = new Set<ChildProcess>();
let leaving = false;

async function leave(code: number) {
  if (leaving) return;
  leaving = true;
  await Promise.all([...running].map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  rmSync(dataDir, { recursive: true, force: true });
  process.exit(code);
}
process
  .on('SIGINT', () => leave(130))
  .on('SIGTERM', () => leave(143))
  .on('SIGHUP', () => leave(129));
process.stdout.on('error', () => leave(141));

/** Runs `checkrein`, and yields the lines that it prints. */
async function* checkrein(...args: string[]) {
  if (leaving) throw new Error('The demo is ending.');
  const child = spawn(process.execPath, [main, ...args], { cwd: root, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit').finally(() => running.delete(child));
  running.add(child);
  yield* createInterface(child.stdout);
  const [code] = await exited;
  if (code !== 0) throw new Error(`checkrein ${args[0]} failed.`);
}

/** The person on call types a command. */
async function person(...args: string[]) {
  console.log(`\n  $ checkrein ${args.map((arg) => (arg.includes(' ') ? `'${arg}'` : arg)).join(' ')}`);
  for await (const line of checkrein(...args)) console.log(`    ${line}`.trimEnd());
}

async function scene(title: string) {
  if (process.stdout.isTTY) await sleep(2000);
  console.log(`\n${title}\n`);
}

const tell = (agent: string, what: string) => console.log(`  [${agent}] ${what}`);

function outcomeOf(call: Promise<string>) {
  return call.catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return `${error.outcome}: ${error.message}`;
  });
}

async function startFleet() {
  for await (const line of checkrein('serve')) {
    env.CHECKREIN_URL = line.match(/ready at (\S+)/)?.[1];
    if (env.CHECKREIN_URL) break;
  }
  const keys = new Map<string, string>();
  for await (const line of checkrein('setup', 'examples/fleet.toml', '--json')) {
    const { kind, name, key, set } = JSON.parse(line);
    console.log(`  ${kind} ${name}: ${set.tier ?? set.workflow}`);
    keys.set(name, key);
  }
  const connect = (handle: string) => new Checkrein({ url: env.CHECKREIN_URL, key: keys.get(handle) });
  return { support: connect('support'), outreach: connect('outreach'), research: connect('research') };
}

async function play() {
  console.log('Starting Checkrein on a throwaway database, with the fleet of examples/fleet.toml.\n');
  const { support, outreach, research } = await startFleet();

  await scene('1. The fleet works. Each call is checked first.');
  for (const [name, agent] of Object.entries({ support, outreach, research })) {
    const search = agent.guard('search', (args: { query: string }, { spend }) => {
      spend({ tokens: 1200, costUsd: 0.02 });
      return `searched for "${args.query}"`;
    });
    tell(name, await search({ query: 'late orders' }));
  }
  const refund = ({ order }: { order: number; amount: number }) => `refunded order ${order}`;
  tell(
    'research',
    `tries a refund. ${await outcomeOf(research.guard('refund', refund)({ order: 1041, amount: 900 }))}`,
  );

  await scene('2. A refund is held for a person.');
  let refunded: Promise<string> | undefined;
  const { approvalId } = await new Promise<Held>((onHeld, reject) => {
    refunded = support.guard('refund', refund)({ order: 1042, amount: 250 }, { onHeld });
    refunded.catch(reject);
  });
  tell('support', 'waits for an answer');
  await person('approvals');
  await person('approve', approvalId, '--comment', 'The parcel was lost');
  console.log();
  tell('support', `${await refunded}`);

  await scene('3. An agent in a loop runs into its limit of 20 recipients an hour.');
  const mail = outreach.guard('send_mail', ({ to }: { to: string[] }) => `mailed ${to.length} people`);
  for (let round = 0; round < 5; round++) {
    const to = Array.from({ length: 6 }, (_, i) => `customer${round * 6 + i}@example.com`);
    tell('outreach', await outcomeOf(mail({ to })));
  }
  await person('agents');

  await scene('4. Everything is stopped, in the middle of a call.');
  let crawled: Promise<string> | undefined;
  await new Promise<void>((started, reject) => {
    const crawl = research.guard('search', (_: { query: string }, { signal }) => {
      started();
      return sleep(60_000, 'finished its search', { signal });
    });
    crawled = outcomeOf(crawl({ query: 'every order ever placed' }));
    crawled.then(reject, reject);
  });
  tell('research', 'starts a search that takes a minute');
  await person('pause', '--reason', 'Outreach is looping');
  console.log();
  tell('research', `is cut short. ${await crawled}`);
  tell('support', `tries a refund. ${await outcomeOf(support.guard('refund', refund)({ order: 1043, amount: 40 }))}`);
  await Promise.all([support, outreach, research].map((agent) => agent.close()));
  await person('status');
  console.log('\nThat is all. The database is thrown away; `npm start` runs a server that keeps its data.');
}

try {
  await play();
  await leave(0);
} catch (error) {
  if (!leaving) console.error(error);
  await leave(1);
}
