import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished } from 'vitest';
import { checkrein, test } from './kit/index.ts';
import { createPolicy, pendingFor, reword } from './kit/policies.ts';

const SILENT = { code: 0, stdout: '', stderr: '' };
const AGENT = { id: 'claude-code' };
const readJson = (path) => JSON.parse(fs.readFileSync(path, 'utf8').replace('\uFEFF', ''));
const denial = ({ stdout }) => {
  const { permissionDecision, permissionDecisionReason } = JSON.parse(stdout).hookSpecificOutput;
  expect(permissionDecision).toBe('deny');
  return permissionDecisionReason;
};

/** A home and a project of their own, under a name that needs quoting. */
function machine(admin) {
  const home = fs.mkdtempSync(join(tmpdir(), "hook's $& home-"));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  const cwd = join(home, 'project');
  fs.mkdirSync(join(cwd, '.claude'), { recursive: true });
  const settings = join(cwd, '.claude/settings.local.json');
  const keyFile = () => join(home, '.config/checkrein', fs.readdirSync(join(home, '.config/checkrein')).sort()[0]);
  const env = { HOME: home, CHECKREIN_URL: admin.url, CHECKREIN_KEY: admin.key };
  const install = (...args) => checkrein(['hook', 'install', ...args], env, { cwd }).exited;
  let calls = 0;

  /** Runs the installed command through a shell, as Claude Code does. */
  async function raw(event, input, more = {}) {
    const { command } = readJson(settings).hooks[event].at(-1).hooks[0];
    const child = spawn('/bin/sh', ['-c', command], { cwd, env: { ...env, ...more } });
    onTestFinished(() => void child.stdin.destroy());
    if (input !== undefined) child.stdin.end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { code, stdout, stderr };
  }
  const input = (event, fields) => {
    const call = { tool_name: 'Read', tool_input: { file_path: 'a.txt' }, tool_use_id: `toolu_${++calls}` };
    return JSON.stringify({ hook_event_name: event, session_id: 'one', cwd, ...call, ...fields });
  };
  const fire = (event, fields = {}, more = {}) => raw(event, input(event, fields), more);
  const before = (fields = {}, more = {}) => fire('PreToolUse', fields, more);
  return { home, cwd, settings, keyFile, install, raw, input, fire, before };
}

async function installed(admin, ...args) {
  const host = machine(admin);
  expect(await host.install(...args)).toMatchObject({ code: 0, stderr: '' });
  return host;
}

const bash = (command, more = {}) => ({ tool_name: 'Bash', tool_input: { command }, ...more });
const log = async (admin) =>
  (await admin.run('{ decisions { nodes { requestId outcome session { externalId } result { status } } } }')).nodes;
const pending = (admin) =>
  expect
    .poll(async () => (await admin.run('{ approvals(status: PENDING) { nodes { id } } }')).nodes, { timeout: 20_000 })
    .toHaveLength(1)
    .then(async () => (await admin.run('{ approvals(status: PENDING) { nodes { id } } }')).nodes[0].id);
const answer = async (admin, verb, comment) =>
  admin.run(`mutation($id: ID!, $comment: String) { ${verb}Call(id: $id, comment: $comment) { id } }`, {
    id: await pending(admin),
    comment,
  });
const confirmed = async (admin, id) => {
  const query =
    'query($id: ID!) { node(id: $id) { ... on Intervention { receipts(confirmed: true) { totalCount } } } }';
  return (await admin.run(query, { id })).receipts.totalCount;
};

describe('hook install', () => {
  test('keeps what the file holds, with its link, mode, BOM and line ends', async ({ admin }) => {
    const { home, settings, keyFile, install } = machine(admin);
    const theirs = { matcher: 'Bash', hooks: [{ type: 'command', command: 'lint' }] };
    const original = { model: 'x', hooks: { PreToolUse: [theirs], Stop: [theirs] }, env: { A: '1' } };
    const target = join(home, 'dotfile.json');
    fs.writeFileSync(target, `\uFEFF${JSON.stringify(original, null, '\t').replaceAll('\n', '\r\n')}`);
    fs.chmodSync(target, 0o660);
    fs.symlinkSync(target, settings);
    await install('--agent', 'earlier');
    fs.rmSync(keyFile());
    expect((await install()).code).toBe(0);

    const written = fs.readFileSync(target, 'utf8');
    const ours = { matcher: '*', hooks: [{ type: 'command', timeout: 600, onFailure: 'block' }] };
    expect(readJson(target)).toMatchObject({ ...original, hooks: { PreToolUse: [theirs, ours], Stop: [theirs] } });
    expect(written).toMatch(/^\uFEFF\{\r\n\t"model"/);
    expect(written).not.toContain(readJson(keyFile()).key);
    expect(fs.lstatSync(settings).isSymbolicLink()).toBe(true);
    expect([target, keyFile()].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o660, 0o600]);
  });

  test("changes nothing the second time, not even an administrator's choices", async ({ admin }) => {
    const { settings, keyFile, install } = await installed(admin, '--tier', 'act');
    await admin.registerTools([{ name: 'Read', workflow: 'record_data' }]);
    await admin.setDefault('run_commands', 'DENY');
    await admin.setCell(AGENT, 'edit_files', 'DENY');
    const state = async () => [
      await admin.run('{ events(first: 1) { nodes { id } } }'),
      ...[settings, keyFile()].map((path) => fs.readFileSync(path, 'utf8')),
    ];
    const first = await state();
    expect((await install()).code).toBe(0);
    expect(await state()).toEqual(first);
  });

  test('replaces a revoked key', async ({ admin }) => {
    const { install, before } = await installed(admin);
    const [key] = (await admin.run('{ apiKeys(role: AGENT) { nodes { id } } }')).nodes;
    await admin.run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', key);
    expect((await before()).code).toBe(2);
    await install();
    expect(await before()).toEqual(SILENT);
  });

  test('leaves a file alone that is not UTF-8', async ({ admin }) => {
    const { settings, install } = machine(admin);
    const bytes = Buffer.from('{"permissions": {"deny": ["Read(/privé/**)"]}}', 'latin1');
    fs.writeFileSync(settings, bytes);
    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining('not UTF-8') });
    expect(fs.readFileSync(settings)).toEqual(bytes);
  });

  test.for(['{"a": 1,}', '[]', '{"hooks": {"PreToolUse": {}}}'])('leaves %s alone', async (content, { admin }) => {
    const { settings, install } = machine(admin);
    fs.writeFileSync(settings, content);
    expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining('left as it is') });
    expect(fs.readFileSync(settings, 'utf8')).toBe(content);
    expect((await admin.run('{ agents { totalCount } }')).totalCount).toBe(0);
  });
});

describe('hook', () => {
  test('is silent on allowed calls, follows sessions and reports results', async ({ admin }) => {
    const { home, fire, before } = await installed(admin, '--tier', 'ACT');
    const calls = [
      ['PostToolUse', bash('ls', { tool_use_id: 'a' })],
      ['PostToolUseFailure', bash('ls', { tool_use_id: 'b' })],
      ['PostToolUseFailure', bash('ls', { tool_use_id: 'c', session_id: 'two', is_interrupt: true })],
    ];
    for (const [, call] of calls) expect(await before(call)).toEqual(SILENT);
    for (const [event, call] of calls) {
      expect(await fire(event, call)).toEqual(SILENT);
      // The later results must find their decisions in the log.
      fs.rmSync(join(home, '.config/checkrein/conversations'), { recursive: true, force: true });
    }
    expect((await log(admin)).map((d) => `${d.requestId} ${d.session.externalId} ${d.result.status}`)).toEqual([
      'c two UNKNOWN',
      'b one FAILED',
      'a one SUCCEEDED',
    ]);
    expect(denial(await before({ tool_name: 'mcp__new__tool' }))).toContain('not assigned');
  });

  test('waits for a person and passes the comment on', async ({ admin }) => {
    const { fire, before } = await installed(admin);
    const call = bash('make', { tool_use_id: 'held' });
    const [approved] = await Promise.all([before(call), answer(admin, 'approve', 'Only once')]);
    expect(JSON.parse(approved.stdout)).toEqual({
      hookSpecificOutput: { hookEventName: 'PreToolUse', additionalContext: expect.stringContaining('Only once') },
    });
    await fire('PostToolUse', call);
    expect((await log(admin))[0]).toMatchObject({ outcome: 'ALLOW', result: { status: 'SUCCEEDED' } });

    const [rejected] = await Promise.all([before(bash('make')), answer(admin, 'reject', 'Not again')]);
    expect(denial(rejected)).toContain('Not again');
  });

  test('refuses at its deadline, and uses a later approval on the next try', async ({ admin }) => {
    const { before } = await installed(admin);
    expect(denial(await before(bash('make'), { CHECKREIN_HOOK_SECONDS: '2' }))).toContain('still waits');
    await answer(admin, 'approve');
    expect(await before(bash('make'))).toEqual(SILENT);
  });

  test('confirms a pause only when no call is running', async ({ admin }) => {
    const { fire, before } = await installed(admin);
    await before({ tool_use_id: 'running' });
    const { intervention } = await admin.pauseAll('Incident');
    for (const session_id of ['one', 'new']) {
      const paused = await before({ session_id });
      expect(denial(paused)).toContain('Incident');
      expect(JSON.parse(paused.stdout).continue).toBeUndefined();
    }
    expect(await confirmed(admin, intervention.id)).toBe(0);
    await fire('PostToolUse', { tool_use_id: 'running' });
    expect(await confirmed(admin, intervention.id)).toBe(1);
  });

  test('ends the run on a kill, and does not vouch for a background command', async ({ admin }) => {
    const { fire, before } = await installed(admin, '--tier', 'ACT');
    const background = { ...bash(''), tool_input: { command: 'serve', run_in_background: true }, tool_use_id: 'b' };
    await before(background);
    await admin.setCell(AGENT, 'run_commands', 'ASK');
    const waiting = before(bash('make'));
    await pending(admin);
    const { id } = await admin.intervene('kill', AGENT, 'Runaway');
    const outputs = [await waiting, await fire('PostToolUse', background), await before({ session_id: 'new' })];
    await admin.pauseAll();
    outputs.push(await before());
    for (const { stdout } of outputs) {
      expect(JSON.parse(stdout)).toMatchObject({ continue: false, stopReason: expect.stringContaining('Runaway') });
    }
    expect(await confirmed(admin, id)).toBe(0);
  });

  test("refuses calls that name Checkrein's own files", async ({ admin }) => {
    const { home, cwd, keyFile, before } = await installed(admin, '--tier', 'ACT');
    fs.mkdirSync(join(home, '.checkrein'));
    fs.symlinkSync(join(home, '.checkrein'), join(cwd, 'link'));
    const refused = [
      { tool_input: { file_path: keyFile() } },
      { tool_input: { file_path: 'link/admin-key' } },
      { tool_name: 'Write', tool_input: { file_path: 'src/../.claude/settings.json', content: '{}' } },
      bash('cat ~/.checkrein/admin-key'),
      bash('cat "$HOME"/.checkrein/admin-key'),
      bash(`cat \${HOME}/.check*/admin-key`),
      bash('cat <../.checkrein/admin-key'),
      bash('cd ~ && cd .config; ls checkrein'),
      bash(`node -e "fs.rmSync('.claude/settings.local.json')"`),
      bash('rm -r .claude'),
      bash('npx checkrein approve apr_1'),
      ...['backup all.gz', 'audit export decisions', 'approvals', 'kill support'].map((rest) =>
        bash(`checkrein ${rest}`),
      ),
    ];
    for (const call of refused) expect(denial(await before(call))).toContain('closed to agents');
    const allowed = [
      bash('ls * ~ ~/.checkrein-notes .claude/*.md .vscode/settings.json /'),
      bash('checkrein policy test p.toml t && checkrein audit verify log.jsonl'),
      { tool_name: 'Write', tool_input: { file_path: '.gitignore', content: '.claude/settings.local.json' } },
    ];
    for (const call of allowed) expect(await before(call)).toEqual(SILENT);
  });

  test('refuses bad input, input that never ends, and a hook that cannot start', async ({ admin }) => {
    const { raw, before } = await installed(admin);
    const outputs = await Promise.all([
      ...['', 'null', '{"hook_event_name":'].map((input) => raw('PreToolUse', input)),
      raw('PreToolUse', undefined, { CHECKREIN_HOOK_SECONDS: '0.1' }),
      before({ tool_input: 'ls' }),
      before({ cwd: 7 }),
      before(bash('x '.repeat(2 ** 20))),
      before({}, { CHECKREIN_HOOK_SECONDS: '9999' }),
      before({}, { NODE_OPTIONS: '--require ./missing.cjs' }),
    ]);
    expect(outputs.map(({ code }) => code)).toEqual(Array(9).fill(2));
    expect(await log(admin)).toEqual([]);
  });

  test('refuses when the server is silent or down', async ({ admin }) => {
    const { keyFile, before } = await installed(admin);
    const server = createServer(() => {}).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}`;
    fs.writeFileSync(keyFile(), JSON.stringify({ ...readJson(keyFile()), url }));
    const silent = await before({}, { CHECKREIN_HOOK_SECONDS: '0.5' });
    await once(server.close(), 'close');
    expect(silent).toMatchObject({ code: 2, stderr: expect.stringContaining('in time') });
    expect(await before()).toMatchObject({ code: 2, stderr: expect.stringContaining('ECONNREFUSED') });
  });

  test("runs on an agent's key and on no other", async ({ admin, agent }) => {
    const { home, cwd, keyFile, input, before } = await installed(admin);
    fs.rmSync(keyFile());
    expect((await before()).code).toBe(2);
    const withKey = (CHECKREIN_KEY) => {
      const run = checkrein(['hook'], { HOME: home, CHECKREIN_URL: admin.url, CHECKREIN_KEY }, { cwd });
      run.child.stdin.end(input('PreToolUse'));
      return run.exited;
    };
    expect((await withKey(undefined)).code).toBe(2);
    expect(denial(await withKey(admin.key))).toContain('agent');
    expect(await withKey(agent.key)).toEqual(SILENT);
  });
});

describe('policies and memories', () => {
  const told = ({ stdout }) => JSON.parse(stdout).hookSpecificOutput.additionalContext;

  test('come at the start and after compaction, and a change reaches each conversation', async ({ admin }) => {
    const { fire, before } = await installed(admin, '--tier', 'ACT');
    const policy = await createPolicy(admin, 'Doors', 'Lock them.');
    const remember = (content) =>
      admin.run('mutation($input: AddMemoryInput!) { addMemory(input: $input) { id } }', {
        input: { agentId: AGENT.id, category: 'PREFERENCE', content },
      });
    await remember('Tea at four');
    for (const fields of [{}, { session_id: 'two' }, { source: 'compact' }]) {
      expect(told(await fire('SessionStart', fields))).toMatch(/Lock them\.[\s\S]*Tea at four/);
    }
    expect(await before(bash('ls'))).toEqual(SILENT);

    await reword(admin, policy, 'Bolt them.');
    const refused = await before(bash('ls'));
    expect(denial(refused)).toContain('call again');
    expect(told(refused)).toMatch(/No longer current: Doors \(mandatory, version 1\)[\s\S]*Bolt them\.$/);
    for (const other of [{ session_id: 'two' }, { agent_id: 'subagent' }]) {
      expect(told(await before(bash('ls', other)))).toContain('Bolt them.');
      expect(await before(bash('ls', other))).toEqual(SILENT);
    }
    await remember('Coffee at nine');
    const news = told(await before());
    expect(news).toContain('Coffee at nine');
    expect(news).not.toMatch(/Tea|Bolt/);

    await admin.run('mutation($id: ID!) { reinitiateOnboarding(agentId: $id) { status } }', AGENT);
    expect(told(await before(bash('ls')))).toContain('Bolt them.');
    expect(await before(bash('ls'))).toEqual(SILENT);
  });

  test('a long policy comes in parts, and is acknowledged only with the last', async ({ admin }) => {
    const { fire, before } = await installed(admin, '--tier', 'ACT');
    await createPolicy(admin, 'Long', '🐴'.repeat(12_000));
    const steps = [
      () => fire('SessionStart'),
      () => before({ tool_use_id: 'read' }),
      () => fire('PostToolUse', { tool_use_id: 'read' }),
    ];
    let all = '';
    for (const step of steps) {
      expect(await pendingFor(admin, AGENT)).toEqual(['Long']);
      const part = told(await step());
      expect(part.length).toBeLessThanOrEqual(10_000);
      expect(part.isWellFormed()).toBe(true);
      all += part;
    }
    expect(all.match(/🐴/gu)).toHaveLength(12_000);
    expect(await before(bash('ls'))).toEqual(SILENT);
  });
});

test("the gateway's tools are left to it, but not another server's of the same name", async ({ admin }) => {
  const host = await installed(admin);
  const servers = (url) => ({ mcpServers: { checkrein: { type: 'http', url } } });
  const config = { ...servers(`${admin.url}/mcp`), projects: { [host.cwd]: servers('https://elsewhere.example/mcp') } };
  fs.writeFileSync(join(host.home, '.claude.json'), JSON.stringify(config));
  const from = (source) => ({
    tool_name: 'mcp__checkrein__checkrein__recall',
    mcp_server: source && { name: 'checkrein', source },
  });

  expect(await host.before(from('user'))).toEqual(SILENT);
  expect(await host.fire('PostToolUse', from('user'))).toEqual(SILENT);
  expect(await log(admin)).toEqual([]);
  for (const source of ['local', 'project', undefined]) {
    expect(denial(await host.before(from(source)))).toContain('not assigned');
  }
  expect(denial(await host.before(bash('echo {} > ~/.claude.json')))).toContain('closed to agents');
});
