import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { annotator, appa, bind, HEAD, tool } from './kit/flow.ts';
import { APP, deliver, gitHub } from './kit/github.ts';
import { Admin, BUILD, createOrganization, OWNER_KEY, POSTGRES, refusal } from './kit/index.ts';
import { receiver, setCredential } from './kit/notifications.ts';
import { createInstallation } from './kit/processes.ts';
import { answerProposal, propose } from './kit/proposals.ts';

const installation = await createInstallation(BUILD);
afterAll(() => installation.remove());
const start = () => installation.start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1' });
const [server, second = server] = await Promise.all([start(), ...(POSTGRES ? [start()] : [])]);
// Only the first organization may reach loopback, so the tests share it.
const admin = new Admin(server.url, OWNER_KEY);

const SYNC = 'status lastError syncedAt branch webhookPath commit outcome heldFor';
const POLICY = 'error pullRequestUrl active { number source commit author { name } tests { name source } }';
const TOKEN_ROUTE = 'POST /app/installations/{installation_id}/access_tokens';

const naming = (name) => HEAD + tool(`mcp/crm/${name}`) + tool('*', 'annotator = "noop"');
const READS = appa(['mcp/crm/read', 'allow']);
const DENIES = appa(['mcp/crm/read', 'deny']);

const until = (read) => expect.poll(read, { timeout: 20_000 });
const status = () => admin.run(`{ gitHubSync { ${SYNC} } }`);
const policy = () => admin.run(`{ flowPolicy { ${POLICY} } }`);
const save = (source, more = {}) =>
  admin.run(
    `mutation($source: String!, $tests: [FlowTestInput!], $note: String, $expectedVersion: Int) {
      updateFlowPolicy(source: $source, tests: $tests, note: $note, expectedVersion: $expectedVersion) { ${POLICY} } }`,
    { source, ...more },
  );
const setBattery = (name, source) =>
  admin.run(
    'mutation($name: String!, $source: String!) { setFlowBattery(name: $name, source: $source) { source pullRequestUrl } }',
    { name, source },
  );
const accept = (commit, who = admin) =>
  who.run('mutation($commit: String!) { acceptGitHubCommit(commit: $commit) }', { commit });
const disconnect = () => admin.run('mutation { disconnectGitHub }');

function connect(hub, more = {}, who = admin) {
  onTestFinished(disconnect);
  const input = { ...APP, apiUrl: hub.url, pollSeconds: 3600, ...more };
  return who.run(`mutation($input: ConnectGitHubInput!) { connectGitHub(input: $input) { ${SYNC} } }`, { input });
}

/** Sync is on, and `announce` sends a webhook and waits until that commit has been judged. */
async function connected(more = {}) {
  const hub = await gitHub({ 'policy.toml': naming('first'), 'README.md': 'Ours.' });
  const sync = await connect(hub, more);
  expect(sync).toMatchObject({ status: 'CONNECTED', lastError: null, branch: 'main', outcome: 'APPLIED' });
  const webhook = second.url + sync.webhookPath;
  const announce = async (commit) => {
    expect(await deliver(webhook, commit)).toBe(202);
    await until(status).toMatchObject({ commit });
    return commit;
  };
  return { hub, webhook, announce, first: (await policy()).active };
}

test('a change opens a pull request, which is validated, and whose merge applies it', async () => {
  const { hub, announce, first } = await connected();
  expect(first.source).toBe(naming('first'));
  const tests = [{ name: 'reads: 100% a/b', source: READS }];
  const { pullRequestUrl, ...unsaved } = await save(naming('second'), { tests, note: 'For @everyone' });
  expect(unsaved).toEqual({ error: null, active: first });
  expect(hub.pulls).toMatchObject([{ html_url: pullRequestUrl, body: expect.stringMatching(/^ {4}.*@everyone$/m) }]);
  await until(() => hub.checkOf(hub.pulls[0].sha)).toMatchObject({ conclusion: 'success' });

  const commit = await announce(hub.merge(pullRequestUrl));
  expect((await policy()).active).toMatchObject({ number: first.number + 1, source: naming('second'), commit, tests });
  expect(await save(naming('second'))).toMatchObject({ error: null, pullRequestUrl: null });
  expect(await save('nonsense')).toMatchObject({
    error: expect.stringContaining('policy.toml:1'),
    pullRequestUrl: null,
  });
  expect((await refusal(save(naming('third'), { expectedVersion: first.number }))).code).toBe('CONFLICT');

  const restoring = await admin.run(`mutation { restoreFlowPolicy(version: ${first.number}) { ${POLICY} } }`);
  expect(restoring.active.commit).toBe(commit);
  await announce(hub.merge(restoring.pullRequestUrl));
  expect(hub.files()).toEqual({ 'policy.toml': naming('first'), 'README.md': 'Ours.' });
  expect((await policy()).active).toMatchObject({ source: naming('first'), tests: [] });

  expect(await disconnect()).toBe(true);
  expect(await save(naming('third'))).toMatchObject({ pullRequestUrl: null, active: { commit: null } });
  expect(hub.pulls).toHaveLength(2);
});

test('an approved proposal opens a pull request, whose merge applies it', async () => {
  const { hub, announce, first } = await connected();
  const draft = { flow: { source: naming('proposed') } };
  const { id } = await admin.run('mutation($draft: JSON!) { createProposal(title: "Name it", draft: $draft) { id } }', {
    draft,
  });
  const approve = () => admin.run('mutation($id: ID!) { approveProposal(id: $id) { status pullRequestUrl } }', { id });
  hub.intercept = async () => [503, { message: 'Down.' }];
  expect((await refusal(approve())).code).toBe('UNAVAILABLE');
  hub.intercept = async () => undefined;

  const { status, pullRequestUrl } = await approve();
  expect(status).toBe('APPROVED');
  expect(hub.pulls).toMatchObject([{ html_url: pullRequestUrl, body: expect.stringContaining(id) }]);
  expect((await policy()).active).toEqual(first);
  const commit = await announce(hub.merge(pullRequestUrl));
  expect((await policy()).active).toMatchObject({ source: draft.flow.source, commit });
});

test('an approval that fails at the last moment leaves no pull request open', async () => {
  const { hub } = await connected();
  const proposal = await propose(admin, { flow: { source: naming('proposed') } });
  hub.intercept = async (route) => {
    if (route === 'POST /repos/{owner}/{repo}/pulls') await answerProposal(admin, 'reject', proposal);
  };
  expect((await refusal(answerProposal(admin, 'approve', proposal))).message).toContain('already rejected');
  expect(hub.pulls).toMatchObject([{ state: 'closed' }]);
});

test('a change does not undo a merge that sync has yet to read', async () => {
  const { hub } = await connected();
  const proposal = await propose(admin, { flow: { source: naming('proposed') } });
  const commit = hub.push({ 'policy.toml': naming('merged'), 'tests/reads.appa': READS });
  expect((await refusal(answerProposal(admin, 'approve', proposal))).code).toBe('CONFLICT');
  expect(hub.pulls).toEqual([]);
  await until(policy).toMatchObject({ active: { commit } });

  hub.push({ 'README.md': 'No part of the policy.' });
  hub.merge((await save(naming('next'))).pullRequestUrl);
  expect(hub.files()).toMatchObject({ 'policy.toml': naming('next'), 'tests/reads.appa': READS });
});

test('a battery goes by pull request once the policy includes it', async () => {
  const { hub, announce } = await connected();
  const [old, fresh] = [HEAD + tool('mcp/desk/old'), HEAD + tool('mcp/desk/fresh')];
  expect(await setBattery('desk', old)).toEqual({ source: old, pullRequestUrl: null });
  await announce(hub.merge((await save(`include = ["batteries/desk"]\n${naming('first')}`)).pullRequestUrl));
  expect(hub.files()['batteries/desk/battery.toml']).toBe(old);
  const { source, pullRequestUrl } = await setBattery('desk', fresh);
  const effective = async () => (await admin.run('{ flowPolicy { effectiveSource } }')).effectiveSource;
  expect(source).toBe(old);
  expect(await effective()).toContain('mcp/desk/old');
  await announce(hub.merge(pullRequestUrl));
  expect(await effective()).toContain('mcp/desk/fresh');
  expect(await admin.run('{ flowBatteries { name source } }')).toContainEqual({ name: 'desk', source: fresh });

  await announce(hub.push({ 'batteries/desk/battery.toml': `# needs-credential: DESK\n${fresh}` }));
  expect(await status()).toMatchObject({ outcome: 'HELD', heldFor: expect.stringContaining('batteries/desk') });
  await announce(hub.push({ 'batteries/desk/battery.toml': fresh, 'batteries/checkrein/battery.toml': HEAD }));
  expect((await policy()).error).toContain('A shipped battery has this name');
});

test('a new repository is private, and its workflow runs the tests', async () => {
  await setBattery('shop', HEAD + tool('mcp/shop/list'));
  const tests = [{ name: 'reads', source: READS }];
  const { active } = await save(`include = ["batteries/shop"]\n${naming('seed')}`, { tests });
  const hub = await gitHub();
  const create = { installSource: 'https://example.com/checkrein.tgz' };
  expect(await connect(hub, { create })).toMatchObject({ status: 'CONNECTED', outcome: 'APPLIED' });
  expect(hub.created).toMatchObject({ name: 'policy', private: true });
  expect((await policy()).active).toEqual(active);

  const folder = mkdtempSync(join(tmpdir(), 'checkrein-clone-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(hub.files())) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const workflow = hub.files()['.github/workflows/checkrein.yml'];
  expect(workflow).toContain(`CHECKREIN_SOURCE: "${create.installSource}"`);
  const script = `checkrein() { "${process.execPath}" "${BUILD}/cli/main.cjs" "$@"; }\n${workflow.split('run: |').at(-1)}`;
  expect(String(execFileSync('bash', ['-ec', script], { cwd: folder }))).toContain('1 passed, 0 failed');

  const before = hub.files();
  expect((await connect(hub, { create })).lastError).toContain('name already exists');
  expect(hub.files()).toBe(before);
  expect((await connect(hub, { create, repository: 'someone/policy' })).lastError).toContain('personal account');
});

test('a bad merge leaves the last valid policy running', async () => {
  const { hub, announce, first } = await connected();
  for (const [changes, cause] of [
    [{ 'policy.toml': 'nonsense' }, 'policy.toml:1'],
    [{ 'policy.toml': null }, 'has no policy.toml'],
    [{ 'policy.toml': `${naming('big')}#${'x'.repeat(2 ** 20)}` }, 'at most 1024 KiB'],
    [{ 'policy.toml': 'x'.repeat(13 * 2 ** 20) }, 'policy.toml is too large'],
    [{ 'policy.toml': naming('next'), 'tests/deep/denies.appa': DENIES }, 'deep/denies:'],
  ]) {
    await announce(hub.push(changes));
    expect(await policy()).toMatchObject({ active: first, error: expect.stringContaining(cause) });
    expect(await status()).toMatchObject({ status: 'CONNECTED', outcome: 'REFUSED' });
  }
  await announce(
    hub.push({ 'policy.toml': `\ufeff${naming('next').replaceAll('\n', '\r\n')}`, 'tests/deep/denies.appa': null }),
  );
  expect(await policy()).toMatchObject({ error: null, active: { number: first.number + 1, source: naming('next') } });
});

test("a branch's error goes when sync is switched off", async () => {
  const { hub, announce } = await connected();
  await announce(hub.push({ 'policy.toml': 'nonsense' }));
  await disconnect();
  expect((await policy()).error).toBe(null);
});

test('a credential goes to a new address only once the merge is accepted', async () => {
  const { hub, webhook, announce, first } = await connected();
  const external = await receiver((response) =>
    response.end('{"version":1,"answer":{"delta":{},"requires":{"history":[],"attention":[]},"emits":[]}}'),
  );
  await setCredential(admin, 'CRM', 'sesame');
  const sendingTo = (path, ...more) => ({
    'policy.toml':
      HEAD +
      annotator('a') +
      tool('*', 'annotator = "a"') +
      bind('annotators.a', `url = "${external.url}/${path}"`, ...more),
    'tests/reads.appa': READS,
  });
  const pull = hub.openPull(sendingTo('one', 'token_env = "CRM"'));
  const fork = hub.openPull(sendingTo('fork'), { fork: true });
  const broken = hub.openPull({ 'tests/denies.appa': DENIES });
  await deliver(webhook);
  await until(() => hub.checks).toHaveLength(3);
  expect([pull, fork, broken].map(({ sha }) => hub.checkOf(sha))).toMatchObject([
    { conclusion: 'neutral', output: { summary: expect.stringContaining('credentials:update') } },
    { conclusion: 'neutral', output: { summary: expect.stringContaining('fork') } },
    { conclusion: 'failure', output: { summary: expect.stringContaining('denies:') } },
  ]);

  const stale = await announce(hub.merge(pull.html_url));
  const commit = await announce(hub.push(sendingTo('two', 'token_env = "CRM"')));
  expect(await status()).toMatchObject({ outcome: 'HELD', heldFor: expect.stringContaining('CRM') });
  expect(await policy()).toMatchObject({ active: first, error: expect.stringContaining('acceptGitHubCommit') });
  expect(await accept(stale)).toBe(false);
  expect(external.requests).toEqual([]);

  expect(
    await accept(commit, await admin.createKey('CUSTOM', { name: 'keeper', scopes: ['credentials:update'] })),
  ).toBe(true);
  await until(policy).toMatchObject({ error: null, active: { commit, author: { name: 'keeper' } } });
  expect(external.requests).toMatchObject([{ path: '/two', headers: { authorization: 'Bearer sesame' } }]);
  await announce(hub.push(sendingTo('three', 'token_env = "CRM"')));
  expect((await status()).outcome).toBe('HELD');
  expect(external.requests).toHaveLength(1);
});

test('wrong, duplicate and out-of-order webhooks do no harm', async () => {
  const { hub, webhook, announce, first } = await connected();
  const [older, newer] = ['older', 'newer'].map((name) => hub.push({ 'policy.toml': naming(name) }));
  expect(await deliver(webhook, newer, 'another-secret')).toBe(401);
  expect(await deliver(webhook, newer, null)).toBe(401);
  expect(await deliver(`${webhook}%00`, newer)).toBe(401);
  expect((await fetch(webhook)).status).toBe(405);
  expect((await policy()).active).toEqual(first);

  await announce(newer);
  // The check on this shows that a round has followed the late deliveries.
  await Promise.all([newer, older, newer, older].map((commit) => deliver(webhook, commit)));
  const { sha } = hub.openPull({});
  await deliver(webhook, older);
  await until(() => hub.checkOf(sha)).toBeDefined();
  expect((await policy()).active).toMatchObject({ number: first.number + 1, commit: newer });
  expect(hub.checks).toHaveLength(1);
});

test('the poll finds a merge that no webhook announced', async () => {
  const { hub } = await connected({ pollSeconds: 5 });
  const commit = hub.push({ 'policy.toml': naming('polled') });
  await until(policy).toMatchObject({ active: { commit } });
});

test('a token is kept until it is revoked or about to expire', async () => {
  const { hub, announce } = await connected();
  const minted = () => hub.calls.filter((route) => route === TOKEN_ROUTE).length;
  await announce(hub.push({}));
  expect(minted()).toBeLessThanOrEqual(POSTGRES ? 2 : 1);
  const before = minted();
  hub.revokeTokens();
  hub.tokenSeconds = 30;
  expect((await save(naming('first'))).error).toBe(null);
  // One for the refused request, and one for each of the two that follow it.
  expect(minted() - before).toBeGreaterThanOrEqual(3);
});

test('pull requests past the first page are validated, each once', async () => {
  const { hub, webhook } = await connected();
  const oldest = hub.openPull({ 'policy.toml': 'nonsense' });
  const newer = hub.openPull({});
  hub.pulls.push(...Array(99).fill(newer));
  await deliver(webhook);
  await until(() => hub.checkOf(oldest.sha)).toMatchObject({ conclusion: 'failure' });
  expect(hub.checks).toHaveLength(2);
});

test.for([
  [403, () => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.ceil(Date.now() / 1000) + 3) })],
  [429, () => ({ 'retry-after': '3' })],
])('a rate limit with status %i is waited out', async ([code, headers]) => {
  const { hub, webhook } = await connected();
  hub.intercept = async () => [code, { message: 'Slow down.' }, headers()];
  const commit = hub.push({ 'policy.toml': naming('later') });
  await deliver(webhook, commit);
  await until(status).toMatchObject({ status: 'FAILING', lastError: expect.stringContaining('rate limit') });
  hub.intercept = async () => undefined;
  const calls = hub.calls.length;
  expect(await refusal(save(naming('other')))).toMatchObject({ code: 'UNAVAILABLE' });
  expect(hub.calls).toHaveLength(calls);
  await until(status).toMatchObject({ status: 'CONNECTED', commit });
});

test('a stop does not wait for GitHub, and a round that outlives its connection applies nothing', async () => {
  const { hub, webhook, first } = await connected();
  const releases = [];
  hub.intercept = () => new Promise((resolve) => releases.push(resolve));
  await deliver(webhook, hub.push({ 'policy.toml': naming('late') }));
  await until(() => releases).toHaveLength(1);
  const saving = refusal(save(naming('slow')));
  await until(() => releases).toHaveLength(2);
  expect((await admin.pauseAll()).paused).toBe(true);
  await admin.resumeAll();
  await disconnect();
  hub.intercept = async () => undefined;
  for (const release of releases) release();
  expect((await saving).code).toBe('CONFLICT');
  expect((await policy()).active).toEqual(first);
});

test('faulty settings are named, and secrets are not shown', async () => {
  const hub = await gitHub({ 'policy.toml': naming('first') });
  for (const [field, input] of Object.entries({
    privateKey: { privateKey: 'not a key' },
    repository: { repository: 'acme/..' },
    webhookSecret: { webhookSecret: 'short' },
    'create.installSource': { create: { installSource: 'checkrein' } },
  })) {
    expect(await refusal(connect(hub, input))).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  const stranger = await createOrganization(server.url);
  expect((await connect(hub, {}, stranger)).lastError).toContain('CHECKREIN_ALLOW_HOSTS');
  expect(hub.calls).toEqual([]);

  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const failing = await connect(hub, { privateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }) });
  expect(failing).toMatchObject({ status: 'FAILING', lastError: expect.stringContaining('Bad credentials') });
  expect((await refusal(save(naming('other')))).message).toContain('Bad credentials');
  const log = JSON.stringify(await admin.run('{ events(first: 5) { nodes { type after } } }'));
  expect(log).toContain('GITHUB_CONNECTED');
  expect(log).not.toMatch(new RegExp(`PRIVATE KEY|${APP.webhookSecret}`));
});
