import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { answer, hold } from '../kit/approvals.ts';
import { Client, createOrganization, install, POSTGRES, parallel, refusal, tally } from '../kit/index.ts';
import { blocked, connect, holding, PATIENCE, startPooler } from './kit/servers.ts';

describe.runIf(POSTGRES)('several nodes', () => {
  test('five that start together migrate once, and make one organization and one key', async () => {
    const installation = await install();
    const sql = connect(installation.databaseUrl);
    // Lines them up, however unevenly they load.
    const { starting } = await holding(
      sql,
      "select pg_advisory_xact_lock(hashtext('checkrein migrations'))",
      async () => {
        const starting = parallel(5, () => installation.start({ CHECKREIN_ADMIN_KEY: '' }));
        await expect.poll(() => blocked(sql), PATIENCE).toBe(5);
        return { starting };
      },
    );
    const servers = await starting;

    const files = readdirSync('drizzle').filter((name) => name.endsWith('.sql'));
    expect(await sql`select from checkrein_meta.migrations`).toHaveLength(files.length);
    expect(await sql`select from organizations`).toHaveLength(1);
    expect(await sql`select from ledgers`).toHaveLength(1);
    const keys = servers.flatMap(({ output }) => output.stdout.match(/admin key.*\n\n +(\S+)/)?.[1] ?? []);
    expect(keys).toHaveLength(1);
    for (const { url } of servers) {
      expect(await new Client(url, keys[0]).run('{ apiKeys { nodes { role } } }')).toEqual({
        nodes: [{ role: 'ADMIN' }],
      });
    }
  });

  test('one that freezes in the middle of a statement loses the lock', async () => {
    const installation = await install();
    const sql = connect(installation.databaseUrl);
    const [frozen, other] = await parallel(2, () => installation.start());
    const admin = await createOrganization(other.url);
    const agent = await admin.createAgent();
    const { refused } = await holding(sql, 'lock table sessions', async () => {
      const refused = refusal(agent.on(frozen.url).startSession('late'));
      await expect.poll(() => blocked(sql), PATIENCE).toBe(1);
      frozen.child.kill('SIGSTOP');
      return { refused };
    });
    expect(await admin.pauseAll()).toMatchObject({ paused: true });
    frozen.child.kill('SIGCONT');
    expect(await refused).toMatchObject({ code: 'UNAVAILABLE' });
    expect(await agent.on(frozen.url).tries('search')).toBe('PAUSED ALL_PAUSED');
  });

  test('they work behind PgBouncer in transaction mode, where a stop arrives by polling', async () => {
    const installation = await install();
    const DATABASE_URL = await startPooler(installation.databaseUrl);
    const servers = await parallel(2, () => installation.start({ DATABASE_URL }));
    const nodes = servers.map(({ url }) => url);
    const admin = await createOrganization(nodes[0]);
    const agent = await admin.createAgent();
    const everywhere = async (count, tool) => tally(await parallel(count, (i) => agent.on(nodes[i % 2]).tries(tool)));

    await answer(admin, 'approve', await hold(agent));
    expect((await everywhere(6, 'refund')).ALLOW).toBe(1);
    await admin.setCell(agent, 'record_data', [10, 3600]);
    expect(await everywhere(40, 'save_note')).toEqual({ ALLOW: 10, 'LIMITED BUDGET': 30 });
    const reads = await parallel(40, (i) =>
      admin.on(nodes[i % 2]).run(`{ decisions(first: ${i + 1}) { nodes { id } } }`),
    );
    expect(reads.map(({ nodes }) => nodes.length)).toEqual(reads.map((_, i) => i + 1));

    const control = agent.on(nodes[1]).subscribe('subscription { agentControl { mayRun } }');
    expect(await control.next()).toEqual({ mayRun: true });
    await admin.pauseAll();
    expect(await control.next()).toEqual({ mayRun: false });
    expect(await everywhere(2, 'search')).toEqual({ 'PAUSED ALL_PAUSED': 2 });
    expect(await admin.run('{ verifyAuditLog { intact } }')).toEqual({ intact: true });
    for (const { output } of servers) expect(output.stdout + output.stderr).not.toMatch(/"err":/);
  });
});
