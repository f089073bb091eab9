import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import postgres from 'postgres';
import { expect, test } from 'vitest';
import { checkMany, folder } from './kit/audit.ts';
import { upload } from './kit/documents.ts';
import { Admin, BUILD, checkrein, install, OWNER_KEY, POSTGRES, parallel } from './kit/index.ts';
import { setModel } from './kit/model.ts';
import { createChannel, receiver, testChannel } from './kit/notifications.ts';

const SLOW = 240_000;
const LOOPBACK = { CHECKREIN_ALLOW_HOSTS: '127.0.0.1' };
const ODD = { text: 'a\u0000b\ud800 \u2028 \r\n\t\\N "é😀"' };
const JOURNAL = JSON.parse(readFileSync(new URL('../drizzle/meta/_journal.json', import.meta.url), 'utf8')).entries;

const run = ({ env }, args, settings = {}) => checkrein(args, { ...env, ...settings }).exited;
const succeeds = async (pending) => expect(await pending).toMatchObject({ code: 0, stderr: '' });
const fails = async (pending, words) =>
  expect(await pending).toMatchObject({ code: 1, stderr: expect.stringMatching(`^checkrein: .*${words}.*\n$`) });

const linesOf = (file) => gunzipSync(readFileSync(file)).toString().trimEnd().split('\n');
const packed = (values) => gzipSync(values.map((value) => `${JSON.stringify(value)}\n`).join(''));

function saved(bytes) {
  const file = join(folder(), 'backup');
  writeFileSync(file, bytes);
  return file;
}

const kind = (embedded) => (embedded ? 'embedded' : 'PostgreSQL');
const MOVES = (POSTGRES ? [true, false] : [true]).map((from) => [from, POSTGRES ? !from : true]);

for (const [from, to] of MOVES) {
  test(`moves a busy installation from ${kind(from)} to ${kind(to)}`, { timeout: SLOW }, async () => {
    const [source, target] = await Promise.all([install({ embedded: from }), install({ embedded: to })]);
    const own = from ? { CHECKREIN_SECRET: '' } : {};
    const server = await source.start({ ...LOOPBACK, ...own });
    const admin = new Admin(server.url, OWNER_KEY);
    await admin.registerTools();
    const [agent, killed] = [await admin.createAgent(), await admin.createAgent('killed')];
    const [odd, erased] = [await agent.check('search', ODD), await agent.check('search', { private: 'marker-51' })];
    await admin.run('mutation($id: ID!) { eraseArguments(input: { decisionIds: [$id] }) { count } }', erased);
    await admin.intervene('kill', killed);
    const hook = await receiver();
    const channel = await createChannel(admin, { webhookUrl: `${hook.url}/sealed-path`, minSeverity: 'CRITICAL' });

    let busy = true;
    const load = parallel(3, async (i) => {
      while (busy) await (i ? checkMany(agent, 5) : agent.startSession());
    });
    const before = await agent.check('search');
    const file = join(folder(), 'backup');
    await succeeds(run(source, ['backup', file], own));
    busy = false;
    await load;
    await server.stop();
    expect([statSync(file).mode & 0o777, readdirSync(dirname(file))]).toEqual([0o600, ['backup']]);
    expect(existsSync(join(source.dataDir, 'backup-copy'))).toBe(false);
    await fails(run(source, ['backup', file]), 'exists already');

    const secret = from ? readFileSync(join(source.dataDir, 'secret'), 'utf8').trim() : source.env.CHECKREIN_SECRET;
    const text = linesOf(file).join();
    expect([secret, agent.key, 'sealed-path', 'marker-51'].filter((word) => text.includes(word))).toEqual([]);
    await fails(run(target, ['restore', file], { CHECKREIN_SECRET: '' }), 'CHECKREIN_SECRET is not set');
    await fails(run(target, ['restore', file], { CHECKREIN_SECRET: 'x'.repeat(32) }), 'is not the one');
    const settings = { ...LOOPBACK, CHECKREIN_SECRET: secret };
    await succeeds(run(target, ['restore', file], settings));

    const again = join(folder(), 'again');
    await succeeds(run(target, ['backup', again], settings));
    expect(linesOf(again).slice(1).sort()).toEqual(linesOf(file).slice(1).sort());

    const { url } = await target.start(settings);
    await fails(run(target, ['restore', file], settings), to ? 'in use' : 'not empty');
    const argumentsOf = async (decision) =>
      (await admin.on(url).run('query($id: ID!) { node(id: $id) { ... on Decision { arguments } } }', decision))
        .arguments;
    expect(await Promise.all([odd, erased, before].map(argumentsOf))).toEqual([ODD, null, {}]);
    expect([await agent.on(url).tries('search'), await killed.on(url).tries('search')]).toEqual([
      'ALLOW',
      'DENY AGENT_KILLED',
    ]);
    expect(await admin.on(url).run('{ verifyAuditLog { intact } }')).toEqual({ intact: true });
    expect(await testChannel(admin.on(url), channel)).toMatchObject({ status: 'DELIVERED' });
    expect(hook.requests.at(-1).path).toBe('/sealed-path');
  });
}

test("a model's key alone makes a backup need its secret", { timeout: SLOW }, async () => {
  const source = await install();
  const server = await source.start(LOOPBACK);
  await setModel(new Admin(server.url, OWNER_KEY), { baseUrl: `${server.url}/v1`, apiKey: 'the-key-of-a-model' });
  const file = join(folder(), 'backup');
  const { stdout } = await run(source, ['backup', file]);
  expect(stdout).toContain('encrypted with CHECKREIN_SECRET');
  expect(stdout).toContain(POSTGRES ? 'DATABASE_URL' : source.dataDir);
  await fails(run(await install(), ['restore', file], { CHECKREIN_SECRET: '' }), 'CHECKREIN_SECRET is not set');
});

test('large rows are backed up in a small heap', { timeout: SLOW }, async () => {
  const source = await install();
  const admin = new Admin((await source.start()).url, OWNER_KEY);
  for (let i = 0; i < 30; i++) await upload(admin, `${i}.txt`, 'x'.repeat(i % 10 ? 2_400_000 : 1));
  const file = join(folder(), 'backup');
  await succeeds(run(source, ['backup', file], { NODE_OPTIONS: '--max-old-space-size=96' }));
  expect(linesOf(file).filter((line) => /^\["org_\w+","doc_/.test(line))).toHaveLength(30);
});

test('refuses bad files, leaves nothing behind, and migrates an old backup', { timeout: SLOW }, async () => {
  const target = await install();
  await fails(run(target, ['backup', join(folder(), 'backup')]), 'no (database|Checkrein installation)');
  await fails(run(target, ['backup', join(saved(''), 'backup')]), 'Cannot write .*ENOTDIR');
  const header = { checkreinBackup: 1, release: '0', takenAt: 'then', migration: { level: 1, stamp: JOURNAL[0].when } };
  const table = { table: 'organizations', columns: ['id', 'name', 'owns_server', 'internal_domains', 'created_at'] };
  const row = ['org_old', 'Old', 'true', '[]', '2026-01-01 00:00:00+00'];
  const rest = [table, row, { table: 'notes', columns: ['text'] }, ['x'], { totalRows: 2 }];
  const good = packed([{ ...header, secret: {} }, ...rest]);
  const noSecret = { CHECKREIN_SECRET: '' };

  for (const [bytes, words] of [
    [good.subarray(0, -3), 'cut short'],
    [good.map((byte, i) => (i === good.length - 6 ? byte ^ 1 : byte)), 'damaged'],
    ['', 'not a backup'],
    [packed([header, table, row]), 'rows are missing'],
    [packed([{ checkreinBackup: 2 }]), 'newer release'],
    [packed([{ ...header, migration: { level: JOURNAL.length + 1, stamp: 1 } }, ...rest]), 'newer release'],
    [packed([{ ...header, migration: { level: 1, stamp: 1 } }, ...rest]), 'other migrations'],
    [packed([header, table, row, table, row, { totalRows: 2 }]), 'duplicate key'],
  ]) {
    await fails(run(target, ['restore', saved(bytes)]), words);
  }
  await fails(run(target, ['restore', join(folder(), 'none')]), 'Cannot read');

  expect(await run(target, ['restore', saved(good), '--without-secret'], noSecret)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/not Checkrein's: notes.*\n.*enter each credential/),
  });
  await fails(run(target, ['restore', saved(good)]), 'not empty');
  const file = join(folder(), 'backup');
  await succeeds(run(target, ['backup', file]));
  expect(JSON.parse(linesOf(file)[0]).migration.level).toBe(JOURNAL.length);
  await target.withSql(async (sql) => {
    expect([...(await sql`select name, yells_enabled from organizations`)]).toEqual([
      { name: 'Old', yells_enabled: true },
    ]);
    // A restore loads tables in any order, and sets no counters. The first of either needs work there.
    const unsupported = await sql`
      select conname from pg_constraint where contype = 'f'
      union all select sequencename from pg_sequences where schemaname = 'public'`;
    expect([...unsupported]).toEqual([]);
  });
});

test('a copy of the embedded database is one moment, amid writes and checkpoints', { timeout: SLOW }, async () => {
  const { openEmbedded } = await import(join(BUILD, 'db/embedded/index.js'));
  const { copyEmbedded } = await import(join(BUILD, 'db/embedded/copy.js'));
  async function using(dataDir, work) {
    const embedded = await openEmbedded(dataDir, console.error);
    const sql = postgres(embedded.options);
    return work(sql, embedded).finally(() => sql.end().then(embedded.close));
  }
  const [source, copy] = [folder(), folder()];
  let rounds = 0;
  const committed = await using(source, async (sql, embedded) => {
    await sql`create table counters as select 0 as n from generate_series(1, 2000)`;
    await sql`create table rounds (n int primary key)`;
    async function round() {
      await sql`with counted as (update counters set n = n + 1) insert into rounds values (${rounds})`;
      rounds++;
      await embedded.maintain(sql);
    }
    await round();
    let copying = true;
    const copied = copyEmbedded(source, copy).finally(() => {
      copying = false;
    });
    while (copying) await round();
    await copied;
    return rounds;
  });
  const [seen] = await using(
    copy,
    async (sql) => sql`
      select min(n), max(n), count(*)::int as counters, (select count(*)::int from rounds) as rounds from counters`,
  );
  expect(seen).toEqual({ min: seen.rounds, max: seen.rounds, counters: 2000, rounds: seen.rounds });
  expect(seen.rounds).toBeGreaterThan(1);
  expect(seen.rounds).toBeLessThanOrEqual(committed);
});
