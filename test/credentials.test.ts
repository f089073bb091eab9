import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { drizzle } from 'drizzle-orm/postgres-js';
import { expect } from 'vitest';
import { Vault } from '../src/features/credentials/vault.ts';
import { Admin, install, OWNER_KEY, POSTGRES, refusal, test } from './kit/index.ts';
import { createChannel, receiver, setCredential, testChannel } from './kit/notifications.ts';

const MARKER = 'marker-7f3a9c1e';

test('a sealed value opens only for its organization, name and secret, and only unaltered', () => {
  const vault = new Vault('one');
  const sealed = vault.seal('org', 'name', 'välue');
  expect(vault.open('org', 'name', sealed)).toBe('välue');
  expect(vault.seal('org', 'name', 'välue')).not.toBe(sealed);
  expect(() => vault.open('other', 'name', sealed)).toThrow('Cannot decrypt');
  expect(() => vault.open('org', 'other', sealed)).toThrow('Cannot decrypt');
  expect(() => vault.open('org', 'name', sealed.slice(0, -2))).toThrow('Cannot decrypt');
  expect(() => new Vault('two').open('org', 'name', sealed)).toThrow('CHECKREIN_SECRET');
});

test('credentials are replaced by name, listed and deleted', async ({ admin }) => {
  const first = await setCredential(admin, 'TOKEN', 'one');
  expect(await setCredential(admin, 'TOKEN', 'two')).toEqual(first);
  expect(await admin.run('{ credentials { nodes { id name } } }')).toEqual({ nodes: [first] });
  expect(await refusal(setCredential(admin, 'a b', 'one'))).toMatchObject({ code: 'BAD_USER_INPUT', field: 'name' });
  const remove = () => admin.run('mutation { deleteCredential(name: "TOKEN") }');
  expect(await remove()).toBe(first.id);
  expect(await refusal(remove())).toMatchObject({ code: 'NOT_FOUND' });
});

test.runIf(POSTGRES)('with DATABASE_URL, storing a secret needs CHECKREIN_SECRET', async () => {
  const { url } = await (await install()).start({ CHECKREIN_SECRET: '' });
  const { message } = await refusal(setCredential(new Admin(url, OWNER_KEY), 'TOKEN', 'one'));
  expect(message).toContain('CHECKREIN_SECRET');
});

test('secrets reach no table or log, outlive a restart, and name a wrong CHECKREIN_SECRET', async () => {
  const installation = await install();
  const hook = await receiver((response, count) => response.writeHead(count === 1 ? 500 : 200).end(MARKER));
  let printed = '';
  async function during(secret, work) {
    const settings = { CHECKREIN_ALLOW_HOSTS: '127.0.0.1', CHECKREIN_LOG_LEVEL: 'debug', CHECKREIN_SECRET: secret };
    const server = await installation.start(settings);
    const result = await work(new Admin(server.url, OWNER_KEY));
    printed += JSON.stringify(await server.stop());
    return result;
  }
  const given = POSTGRES ? installation.env.CHECKREIN_SECRET : '';

  const channel = await during(given, async (admin) => {
    await setCredential(admin, 'TOKEN', 'old');
    await setCredential(admin, 'TOKEN', MARKER);
    const email = { host: '127.0.0.1', port: hook.port, from: 'a@x.test', to: ['b@x.test'] };
    await createChannel(admin, { email: { ...email, username: 'user', password: MARKER } });
    await createChannel(admin, { slackUrl: `${hook.url}/${MARKER}` });
    const created = await createChannel(admin, { webhookUrl: `${hook.url}/${MARKER}?key=${MARKER}` });
    expect(await testChannel(admin, created)).toMatchObject({ status: 'FAILED' });
    return created;
  });
  const wrong = await during('w'.repeat(32), (admin) => testChannel(admin, channel));
  expect(wrong.lastError).toContain('CHECKREIN_SECRET is not the one');
  expect(await during(given, (admin) => testChannel(admin, channel))).toMatchObject({ status: 'DELIVERED' });

  const file = join(installation.dataDir, 'secret');
  if (!POSTGRES) expect(statSync(file).mode & 0o777).toBe(0o600);
  const vault = new Vault(given || readFileSync(file, 'utf8').trim());
  const stored = await installation.withSql(async (sql) => {
    const [{ id }] = await sql`select id from organizations`;
    expect(await vault.credential(drizzle(sql, { casing: 'snake_case' }), id, 'TOKEN')).toBe(MARKER);
    const tables = await sql`select tablename from pg_tables where schemaname = 'public'`;
    return JSON.stringify(await Promise.all(tables.map(({ tablename }) => sql`select * from ${sql(tablename)}`)));
  });
  expect(stored).toContain(channel.id);
  for (const secret of [MARKER, channel.signingSecret.slice(6)]) expect(stored + printed).not.toContain(secret);
});
