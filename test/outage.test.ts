import { describe, expect } from 'vitest';
import { createOrganization, install, POSTGRES, parallel, refusal, test } from './kit/index.ts';
import { proxyTo } from './kit/proxy.ts';

const PATIENCE = { timeout: 30_000 };

async function scene() {
  const installation = await install();
  const proxy = await proxyTo(installation.databaseUrl);
  const { url } = await installation.start({ DATABASE_URL: proxy.url });
  const admin = await createOrganization(url);
  const agent = await admin.createAgent();
  const answer = () => agent.tries('search').catch(({ code }) => code);
  const status = async (path) => (await fetch(url + path)).status;
  expect(await answer()).toBe('ALLOW');
  return { installation, proxy, admin, agent, answer, status };
}

const CONTROL = 'subscription { agentControl { mayRun } }';

describe.runIf(POSTGRES)('without its database', () => {
  test.for(['cut', 'stalled'])(
    'a node whose link is %s allows nothing, drops subscribers and recovers',
    async (state) => {
      const { proxy, admin, agent, answer, status } = await scene();
      const [socket, sse] = ['ws', 'sse'].map((transport) => agent.subscribe(CONTROL, {}, transport));
      await Promise.all([socket.next(), sse.next()]);

      proxy.set(state);
      const heard = [];
      const calls = parallel(5, async () => heard.push(await answer()));
      expect(await Promise.all([status('/healthz'), status('/readyz')])).toEqual([200, 503]);
      expect(await socket.closed).toBe(1013);
      expect(await refusal(sse.next())).toMatchObject({ code: 'UNAVAILABLE' });
      expect(heard).not.toContain('ALLOW');
      proxy.set('cut');
      await calls;
      expect(heard).toEqual(Array(5).fill('UNAVAILABLE'));

      proxy.set('open');
      await expect.poll(answer, PATIENCE).toBe('ALLOW');
      expect(await status('/readyz')).toBe(200);
      const control = agent.subscribe(CONTROL);
      await control.next();
      await admin.pauseAll();
      expect(await control.next()).toEqual({ mayRun: false });
      expect(await admin.run('{ verifyAuditLog { intact } }')).toEqual({ intact: true });
    },
  );

  test('a client that reconnects the moment it is dropped keeps its new subscription', async () => {
    const { proxy, admin, agent } = await scene();
    const dropped = agent.subscribe(CONTROL);
    await dropped.next();
    proxy.set('cut');
    await dropped.closed;
    proxy.set('open');
    const control = agent.subscribe('subscription { decisions(after: "0") { outcome } }');
    await control.next();

    // Only a poll ends this one, so the node has polled again.
    const viewer = await admin.createKey('VIEWER');
    const revoked = viewer.subscribe('subscription { pauseAll { paused } }');
    await revoked.next();
    await admin.run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', { id: viewer.keyId });
    expect(await revoked.closed).toBe(4403);
    await agent.check('search');
    expect(await control.next()).toEqual({ outcome: 'ALLOW' });
  });

  test('a write whose backend is terminated halfway is refused, and leaves nothing', async () => {
    const { installation, admin, agent, answer } = await scene();
    await installation.withSql(async (sql) => {
      const terminate = async () =>
        (
          await sql`select pg_terminate_backend(pid) from pg_stat_activity
          where datname = current_database() and wait_event_type = 'Lock'`
        ).length;
      const writes = { decisions: () => agent.check('search'), events: () => admin.intervene('kill', agent) };
      for (const [table, write] of Object.entries(writes)) {
        await sql.begin(async (holder) => {
          // Reads pass, so the write gets as far as its insert.
          await holder.unsafe(`lock table ${table} in share mode`);
          const refused = refusal(write());
          await expect.poll(terminate, PATIENCE).toBe(1);
          expect(await refused).toMatchObject({ code: 'UNAVAILABLE' });
        });
      }
    });
    expect(await answer()).toBe('ALLOW');
    const { data } = await admin.send('{ decisions { nodes { sequence } } verifyAuditLog { intact } }');
    expect(data).toEqual({
      decisions: { nodes: [{ sequence: 2 }, { sequence: 1 }] },
      verifyAuditLog: { intact: true },
    });
  });
});
