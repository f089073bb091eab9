import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import {
  Client,
  checkrein,
  createOrganization,
  install,
  NODES,
  OWNER_KEY,
  POSTGRES,
  parallel,
  refusal,
  test,
} from './kit/index.ts';

const roleOf = (url, key) =>
  new Client(url, key).run('{ viewer { role } }').then(
    ({ role }) => role,
    ({ code }) => code,
  );

async function expectOneLine(args, env, pattern) {
  const { code, stdout, stderr } = await checkrein(args, env).exited;
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^checkrein: .+\n$/);
  expect(stderr).toMatch(pattern);
  return stderr;
}

test('health checks need no key, and metrics need the right one', async ({ admin, agent }) => {
  const get = (path, key?) => fetch(NODES[0] + path, { headers: new Client(NODES[0], key).headers });
  await agent.check('search');
  const responses = await Promise.all([
    get('/healthz'),
    get('/readyz'),
    get('/metrics'),
    get('/metrics', agent.key),
    get('/metrics', admin.key),
    get('/other'),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([200, 200, 401, 403, 403, 404]);
  expect(await (await get('/metrics', OWNER_KEY)).text()).toMatch(
    /^checkrein_decisions_total\{outcome="ALLOW"\} [1-9]/m,
  );
});

test('a shutdown answers all that it decided, closes sockets with 1001, and logs JSON', async () => {
  const installation = await install();
  const server = await installation.start();
  const agent = await (await createOrganization(server.url)).createAgent();
  const [socket, sse] = ['ws', 'sse'].map((transport) =>
    agent.subscribe('subscription { pauseAll { paused } }', {}, transport),
  );
  await Promise.all([socket.next(), sse.next()]);

  const client = agent.socket();
  const query = `mutation { check(input: { sessionId: "${agent.sessionId}", tool: "search" }) { id } }`;
  const overSocket = async () => (await client.iterate({ query }).next()).value.data.check;
  const heard = [];
  await parallel(20, async (i) => {
    for (;;) {
      const decision = await (i % 2 ? overSocket() : agent.check('search')).catch(() => undefined);
      if (!decision) return;
      if (heard.push(decision.id) === 100) server.stop();
    }
  });
  expect(await socket.closed).toBe(1001);
  expect(await refusal(sse.next())).toMatchObject({ code: 'UNAVAILABLE' });

  const { code, stderr } = await server.exited;
  expect(code).toBe(0);
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg),
  ).toEqual(['Started', 'Shutting down']);
  const stored = await installation.withSql((sql) => sql`select id from decisions`);
  expect(stored.map(({ id }) => id).sort()).toEqual(heard.sort());
});

test.for([
  ['PORT', 'eighty'],
  ['DATABASE_URL', 'sqlite:data'],
  ['CHECKREIN_ADMIN_KEY', 'short'],
  ['CHECKREIN_CORS_ORIGINS', 'example'],
])('a bad %s is named in one line', ([name, value]) => expectOneLine(['serve'], { [name]: value }, `${name} must`));

test('a taken port and an unreachable database are each named in one line', async () => {
  // It holds a port, and is no database.
  const other = createServer((socket) =>
    socket
      .on('error', () => {})
      .resume()
      .end(),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const { port } = other.address();
  const { env } = await install({ embedded: true });
  await expectOneLine(['serve'], { ...env, PORT: port }, `Port ${port} on 127.0.0.1 is taken`);
  const DATABASE_URL = `postgres://user:hunter2@127.0.0.1:${port}/none`;
  expect(await expectOneLine(['serve'], { ...env, DATABASE_URL }, 'Cannot reach the database')).not.toContain(
    'hunter2',
  );
});

test.runIf(POSTGRES)('a data folder that cannot hold the first key is named in one line', async () => {
  const { env, dataDir } = await install();
  const file = join(dataDir, 'file');
  writeFileSync(file, '');
  await expectOneLine(
    ['serve'],
    { ...env, CHECKREIN_ADMIN_KEY: '', CHECKREIN_DATA_DIR: file },
    'Cannot save the admin key',
  );
});

test('the first key is shown once, and admin-key issues others with the server running or stopped', async () => {
  const installation = await install();
  const env = { ...installation.env, CHECKREIN_ADMIN_KEY: '' };
  const file = join(installation.dataDir, 'admin-key');
  const saved = () => {
    expect(statSync(file).mode & 0o777).toBe(0o600);
    return readFileSync(file, 'utf8').trim();
  };
  const issue = async () => {
    expect(await checkrein(['admin-key'], env).exited).toEqual({ code: 0, stdout: `${saved()}\n`, stderr: '' });
    return saved();
  };

  const first = await installation.start(env);
  const keys = [saved()];
  expect(first.output.stdout).toContain(keys[0]);
  if (!POSTGRES) await expectOneLine(['serve'], env, 'is in use by another Checkrein process');
  keys.push(await issue());
  expect(await roleOf(first.url, keys[1])).toBe('ADMIN');
  await expectOneLine(['admin-key', '--organization', 'org_none'], env, 'There is no organization org_none');
  expect((await first.stop()).stderr).not.toContain(keys[0]);
  keys.push(await issue());

  const second = await installation.start(env);
  expect(second.output.stdout).toBe(`Checkrein is ready at ${second.url}/graphql\n`);
  expect(new Set(keys).size).toBe(3);
  for (const key of keys) expect(await roleOf(second.url, key)).toBe('ADMIN');
});

test('a new CHECKREIN_ADMIN_KEY revokes the old one for good', async () => {
  const installation = await install();
  const next = `another-${OWNER_KEY}`;
  const startWith = async (CHECKREIN_ADMIN_KEY) => {
    const { url, stop } = await installation.start({ CHECKREIN_ADMIN_KEY });
    const roles = [await roleOf(url, OWNER_KEY), await roleOf(url, next)];
    return { roles, warned: (await stop()).stderr.includes('holds a revoked key') };
  };
  expect(await startWith(OWNER_KEY)).toEqual({ roles: ['ADMIN', 'UNAUTHENTICATED'], warned: false });
  expect(await startWith(next)).toEqual({ roles: ['UNAUTHENTICATED', 'ADMIN'], warned: false });
  expect(await startWith(OWNER_KEY)).toEqual({ roles: ['UNAUTHENTICATED', 'ADMIN'], warned: true });
});
