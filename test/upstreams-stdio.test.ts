import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mcpClient, textOf } from './kit/gateway.ts';
import { Admin, checkrein, createOrganization, install, OWNER_KEY, refusal } from './kit/index.ts';
import { adoptTools, everythingProgram, filesystemProgram, serverNamed } from './kit/upstream.ts';

/** Makes a Node program write its process id into its working folder. */
const tellingPid = ({ command, args }) => ({
  command,
  args: [
    '--import',
    'data:text/javascript,import fs from "node:fs"; fs.writeFileSync("pid", String(process.pid))',
    ...args,
  ],
});

test("the operator's programs serve tools, get no secrets, are restarted, and end with the server", async () => {
  const { dataDir, start } = await install();
  const file = join(dataDir, 'mcp.json');
  const startWith = (mcpServers) => {
    writeFileSync(file, `\uFEFF${JSON.stringify({ mcpServers }, null, 2).replaceAll('\n', '\r\n')}\r\n\r\n`);
    return start({ CHECKREIN_MCP_FILE: file });
  };
  const first = await startWith({
    everything: { ...tellingPid(everythingProgram), env: { GIVEN: 'yes' } },
    missing: { command: join(dataDir, 'no-such-program') },
    off: { command: 'unused', disabled: true },
  });
  const admin = new Admin(first.url, OWNER_KEY);
  const server = await serverNamed(admin, 'everything');
  expect(server).toMatchObject({ transport: 'STDIO', status: 'UP', destination: null });
  expect(await serverNamed(admin, 'missing')).toMatchObject({
    status: 'DOWN',
    problem: expect.stringContaining('ENOENT'),
  });
  expect(await refusal(admin.run(`mutation { removeMcpServer(id: "${server.id}") }`))).toMatchObject({
    code: 'CONFLICT',
  });
  await adoptTools(admin, server);
  const client = await mcpClient(await admin.createAgent());
  const env = JSON.parse(textOf(await client.call('everything__get-env')));
  expect(env.GIVEN).toBe('yes');
  expect(Object.keys(env).filter((name) => /CHECKREIN|DATABASE/.test(name))).toEqual([]);

  const pid = () => Number(readFileSync(join(dataDir, 'pid'), 'utf8'));
  const killed = pid();
  process.kill(killed, 'SIGKILL');
  expect(await serverNamed(admin, 'everything')).toMatchObject({ status: 'UP' });
  expect(textOf(await client.call('everything__echo', { message: 'again' }))).toBe('Echo: again');
  expect(pid()).not.toBe(killed);

  const tenant = await createOrganization(first.url);
  const { organization } = await tenant.run('{ viewer { organization { id } } }');
  await first.stop();
  expect(() => process.kill(pid(), 0)).toThrow('ESRCH');

  const { url } = await startWith({ files: { ...filesystemProgram(dataDir), organization: organization.id } });
  expect((await admin.on(url).run('{ mcpServers { nodes { name } } }')).nodes).toEqual([]);
  await adoptTools(tenant.on(url), await serverNamed(tenant.on(url), 'files'));
  const reader = await mcpClient(await tenant.on(url).createAgent());
  expect(textOf(await reader.call('files__read_text_file', { path: join(dataDir, 'pid') }))).toBe(`${pid()}`);
});

test('a bad file stops the start with its cause, and without its secrets', async () => {
  const { dataDir, env } = await install();
  const file = join(dataDir, 'mcp.json');
  for (const [text, cause] of [
    ['{"mcpServers": hush}', 'is not valid JSON'],
    [Buffer.from('{"mcpServers": {"a": {"command": "hush-é"}}}', 'latin1'), 'it is not UTF-8'],
    ['{"mcpServers": {"a": {"command": "hush", "organisation": "org_x"}}}', 'is spelt "organization"'],
    ['{"mcpServers": {"mail": {"command": "hush"}}}', 'reserved'],
    ['{"mcpServers": {"a": {"url": "hush"}}}', 'mcpServers.a.url: is not for this file'],
    ['{"mcpServers": {"a": {"command": "hush", "organization": "org_x"}}}', 'there is no organization "org_x"'],
  ]) {
    writeFileSync(file, text);
    const { code, stderr } = await checkrein(['serve'], { ...env, CHECKREIN_MCP_FILE: file }).exited;
    expect(code).toBe(1);
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain('hush');
  }
});
