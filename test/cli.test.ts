import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import stringWidth from 'string-width';
import { expect, vi } from 'vitest';
import { personConnection } from '../src/cli/connection.ts';
import { table } from '../src/cli/table.ts';
import { folder } from './kit/audit.ts';
import { governed, POST, READ } from './kit/flow-live.ts';
import { checkrein, createOrganization, install, NODES, OWNER_KEY, parallel, test } from './kit/index.ts';

const start = (as, ...args) => checkrein(args, { CHECKREIN_URL: as.url, CHECKREIN_KEY: as.key });
const run = (as, ...args) => start(as, ...args).exited;
const json = async (as, ...args) => JSON.parse((await run(as, ...args, '--json')).stdout);
const hold = async (agent, args) => (await agent.check('refund', args, {}, 'approval { id }')).approval.id;

const NASTY = '\u001b[2J\u009b31m\u202e\u007f\r\n';
const HIDDEN = /[^\P{Cc}\n]|\p{Cf}/u;

const following = ({ child, output }) =>
  new Promise((resolve) => child.stderr.on('data', () => output.stderr.includes('Following') && resolve(true)));

test('stops and lifts, one agent or all', async ({ admin, agent }) => {
  expect((await run(admin, 'pause', 'worker', '--reason', 'odd')).stdout).toMatch(/worker is paused.*: odd/s);
  expect(await agent.tries('search')).toBe('PAUSED AGENT_PAUSED');
  await run(admin, 'pause');
  expect((await run(admin, 'resume', 'worker')).stdout).toContain('may not run');
  expect(await agent.tries('search')).toBe('PAUSED ALL_PAUSED');
  await run(admin, 'resume');
  expect(await agent.tries('search')).toBe('ALLOW');
  await run(admin, 'kill', 'worker');
  expect((await run(admin, 'pause', 'worker')).stdout).toContain('worker is killed');
  expect(await run(admin, 'resume', 'worker')).toMatchObject({ code: 1, stdout: '' });
  expect((await run(admin, 'restart', 'worker')).stdout).toBe('worker may run.\n');
});

test('an empty agent is not "all"', async ({ admin, agent }) => {
  await admin.pauseAll();
  expect(await run(admin, 'resume', '')).toMatchObject({ code: 1, stderr: expect.stringContaining('empty') });
  expect(await agent.tries('search')).toBe('PAUSED ALL_PAUSED');
});

test('an unset variable neither picks a default nor swallows the next option', async ({ admin }) => {
  const env = { CHECKREIN_URL: admin.url, CHECKREIN_KEY: admin.key, CHECKREIN_DATA_DIR: folder() };
  for (const [args, cause] of [
    [['admin-key', '--organization', ''], 'It is empty'],
    [['audit', 'export', 'events', '--output', '--format=csv'], 'value is missing'],
    [['policy', 'test', 'p.toml', 't', '--internal-domain', ''], 'It is empty'],
  ]) {
    const result = await checkrein(args, env, { cwd: env.CHECKREIN_DATA_DIR }).exited;
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
  }
  expect(readdirSync(env.CHECKREIN_DATA_DIR)).toEqual([]);
});

test('too long a window is refused in minutes', async ({ admin }) => {
  expect((await run(admin, 'agents', '--minutes', '43200')).code).toBe(0);
  expect((await run(admin, 'agents', '--minutes', '43201')).stderr).toMatch(/--minutes.*from 1 to 43200/);
});

test('status and agents cover every page', async ({ admin, agent }) => {
  const create = 'mutation($handle: String!) { createAgent(input: { handle: $handle }) { agent { id } } }';
  await parallel(104, (i) => admin.run(create, { handle: `idle-${i}` }));
  const call = await agent.check('search');
  await admin.intervene('kill', { id: 'idle-7' });
  await parallel(25, (i) => admin.intervene('pause', { id: `idle-${i + 10}` }));
  const { intervention } = await admin.pauseAll('drill');
  await agent.run('mutation($id: ID!) { confirmStop(interventionId: $id) { id } }', intervention);

  const [status, agents, text] = await Promise.all([
    json(admin, 'status'),
    json(admin, 'agents'),
    run(admin, 'status'),
  ]);
  expect(status.stops).toMatchObject([
    { action: 'PAUSE_ALL', confirmed: ['worker'], unfinishedCalls: [{ id: call.id }] },
    { action: 'KILL', unconfirmed: ['idle-7'] },
    ...Array(25).fill({ action: 'PAUSE' }),
  ]);
  expect(status.stops[0].unconfirmed).toHaveLength(104);
  expect(text.stdout).toMatch(/Confirmed \(1\): worker\n {2}Not confirmed \(104\)/);
  expect(agents).toHaveLength(105);
  expect(agents[0]).toMatchObject({ handle: 'worker', calls: 1 });
});

test('approvals show everything, and one failed answer fails the command', async ({ admin, agent }) => {
  expect(await json(admin, 'approvals')).toEqual([]);
  expect(await run(admin, 'approvals', '--agent', 'nobody')).toEqual({
    code: 1,
    stdout: '',
    stderr: 'checkrein: There is no agent "nobody".\n',
  });
  const args = { note: NASTY, long: 'word '.repeat(2000) };
  const [first, second] = [await hold(agent, args), await hold(agent, { amount: 5 })];
  const [text, data] = await Promise.all([run(admin, 'approvals'), run(admin, 'approvals', '--json')]);
  expect(text.stdout).toContain(args.long);
  expect(text.stdout).toContain('Held (PERMISSION)');
  expect(JSON.parse(data.stdout)).toMatchObject([{ id: first, arguments: args }, { id: second }]);

  await run(admin, 'reject', second, '--comment', 'too much');
  const mixed = await run(admin, 'approve', second, NASTY, first);
  expect(mixed).toMatchObject({ code: 1, stdout: `${first}  approved: worker, refund\n` });
  expect(mixed.stderr).toContain(second);
  expect(text.stdout + data.stdout + mixed.stderr + (await run(admin, `x${NASTY}`)).stderr).not.toMatch(HIDDEN);
  expect(await agent.tries('refund', args)).toBe('ALLOW');
  expect((await agent.check('refund', { amount: 5 })).reasons[0].message).toContain('too much');
});

test('approvals lists large calls in a small heap', async ({ admin, agent }) => {
  const ids = [];
  for (let i = 0; i < 50; i++) ids.push(await hold(agent, { i, text: 'x '.repeat(500_000) }));
  const env = { CHECKREIN_URL: admin.url, CHECKREIN_KEY: admin.key, NODE_OPTIONS: '--max-old-space-size=96' };
  const { code, stdout } = await checkrein(['approvals', '--json'], env).exited;
  expect(code).toBe(0);
  expect(JSON.parse(stdout).map(({ id, arguments: { i } }) => [id, i])).toEqual(ids.map((id, i) => [id, i]));
});

test('a table lines up wide characters and cuts long text', () => {
  const lines = table([
    { NAME: '日本語👩', N: 1 },
    { NAME: '語'.repeat(99), N: 200 },
    { NAME: NASTY, N: 3 },
  ]);
  expect(lines.map((line) => stringWidth(line))).toEqual([68, 68, 68, 68]);
});

test('tail ends quietly when its reader leaves, and loudly when its key is revoked', async ({ admin, agent }) => {
  const viewer = await admin.createKey('VIEWER');
  const [piped, revoked] = [start(admin, 'tail'), start(viewer, 'tail', '--agent', 'worker')];
  await Promise.all([following(piped), following(revoked)]);
  piped.child.stdout.destroy();
  await admin.pauseAll(`why${NASTY}`);
  await agent.check('search');
  await Promise.all([revoked.printed(/PAUSE_ALL +every agent/), revoked.printed(/PAUSED +worker +search/)]);
  expect(revoked.output.stdout).not.toMatch(HIDDEN);
  expect(await piped.exited).toMatchObject({ code: 141, stderr: 'checkrein: Following. Press Ctrl-C to end.\n' });
  await admin.run('mutation($keyId: ID!) { revokeApiKey(id: $keyId) { id } }', { keyId: viewer.keyId });
  expect((await revoked.exited).code).toBe(1);
});

test('tail tells an unenforced flow policy from a trial', async ({ admin }) => {
  const agent = await governed(admin, READ, POST);
  await admin.run('mutation { setFlowEnforcement(enforced: false) }');
  const tail = start(admin, 'tail');
  await following(tail);
  await agent.check('search');
  await agent.check('save_note');
  await tail.printed(/save_note.*\n/);
  tail.child.kill();
  expect(tail.output.stdout).toContain('(flow policy not enforced, else DENY)');
});

test('tail misses nothing across a restart', { timeout: 120_000 }, async () => {
  const installation = await install();
  const server = await installation.start();
  const admin = await createOrganization(server.url);
  const agent = await admin.createAgent();
  const tail = start(admin, 'tail', '--json');
  await following(tail);
  const before = await agent.check('search');
  await tail.printed(new RegExp(before.id));
  tail.child.kill('SIGSTOP');
  await server.stop('SIGKILL');
  await installation.start({ PORT: new URL(server.url).port });
  const missed = [await agent.check('search'), await admin.intervene('pause', agent)];
  tail.child.kill('SIGCONT');
  await Promise.all(missed.map(({ id }) => tail.printed(new RegExp(`${id}.*\n`))));
  const printed = tail.output.stdout.trim().split('\n');
  expect(printed.map((line) => JSON.parse(line).id).sort()).toEqual([before, ...missed].map(({ id }) => id).sort());
});

test('the saved admin key goes only to a loopback address', async ({ onTestFinished }) => {
  const { dataDir } = await install({ embedded: true });
  const env = { CHECKREIN_DATA_DIR: dataDir, PORT: new URL(NODES[0]).port };
  expect((await checkrein(['status'], env).exited).stderr).toContain('CHECKREIN_KEY is not set');
  writeFileSync(join(dataDir, 'admin-key'), `${OWNER_KEY}\n`);
  expect((await checkrein(['status'], env).exited).code).toBe(0);

  // Called directly, so that nothing is sent even if the guard fails.
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['CHECKREIN_KEY', 'CHECKREIN_ADMIN_KEY']) vi.stubEnv(name, '');
  vi.stubEnv('CHECKREIN_DATA_DIR', dataDir);
  for (const url of ['https://checkrein.invalid', 'http://127.0.0.1.invalid', 'http://localhost@other.invalid']) {
    vi.stubEnv('CHECKREIN_URL', url);
    expect(personConnection).toThrow('only sent to this machine');
  }
});
