import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { hold, passing } from './kit/approvals.ts';
import { Admin, BUILD, createOrganization, install, OWNER_KEY, POSTGRES, parallel, refusal } from './kit/index.ts';
import { createChannel, deliveriesOf, receiver, testChannel } from './kit/notifications.ts';
import { createInstallation } from './kit/processes.ts';
import { yellAbout } from './kit/yells.ts';

const ALLOWED = { CHECKREIN_ALLOW_HOSTS: '127.0.0.1,localhost' };
const HOSTILE = '<!channel> <https://evil.example|click> www.evil.example\r\nBcc: x@evil.example \u202e';
const MAIL = { host: 'localhost', from: 'checkrein@corp.test', to: ['ops@corp.test', 'cto@corp.test'] };
const LOGIN = { username: 'user', password: 'hunter2-marker' };

let installation: Awaited<ReturnType<typeof createInstallation>>;
let admin: Admin;
let second: Admin;
let certificate: { key: Buffer; cert: Buffer };
let agents = 0;

// The operator's list serves the first organization, so these tests need servers of their own.
beforeAll(async () => {
  installation = await createInstallation(BUILD);
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(installation.dataDir, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  certificate = { key: readFileSync(key), cert: readFileSync(cert) };
  const nodes = await parallel(POSTGRES ? 2 : 1, () => installation.start({ ...ALLOWED, NODE_EXTRA_CA_CERTS: cert }));
  admin = new Admin(nodes[0].url, OWNER_KEY);
  second = admin.on(nodes.at(-1).url);
  await admin.registerTools();
});
afterAll(() => installation.remove());

const newAgent = () => admin.createAgent(`worker${++agents}`);

async function channelFor(input) {
  const channel = await createChannel(admin, input);
  onTestFinished(() => admin.run('mutation($id: ID!) { deleteNotificationChannel(id: $id) }', channel));
  return channel;
}

const update = ({ id }, input) =>
  admin.run(
    'mutation($id: ID!, $input: UpdateNotificationChannelInput!) { updateNotificationChannel(id: $id, input: $input) { id } }',
    { id, input },
  );

const eventually = (read) => expect.poll(read, { timeout: 20_000 });
const verified = ({ signingSecret }, { body, headers }) => new Webhook(signingSecret).verify(body, headers);

async function mailServer(options = {}) {
  const { promise, resolve } = withResolvers();
  const logins = [];
  const server = new SMTPServer({
    ...certificate,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username, password }, _, done) {
      logins.push(username);
      done(password === LOGIN.password ? null : new Error(`${password} is wrong`), { user: username });
    },
    async onData(stream, { secure, envelope }, done) {
      resolve({ secure, to: envelope.rcptTo.map(({ address }) => address), message: await text(stream) });
      done();
    },
    ...options,
  });
  // A client that distrusts the certificate hangs up.
  server.on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { port: server.server.address().port, received: promise, logins };
}

function withResolvers() {
  const made = {};
  made.promise = new Promise((resolve) => Object.assign(made, { resolve }));
  return made;
}

test('a yell is announced without its message', async () => {
  const hook = await receiver();
  const channel = await channelFor({ webhookUrl: hook.url });
  const agent = await newAgent();
  const { id, decision } = await yellAbout(agent, 'private-words');
  const request = await hook.next();
  expect(request.body).not.toContain('private-words');
  expect(verified(channel, request)).toMatchObject({
    type: 'yell.created',
    data: { yellId: id, decisionId: decision.id, agent: agent.handle, tool: 'unheard_of', severity: 'LOW' },
  });
});

test('a waiting approval and a pause arrive signed, without the arguments', async () => {
  const hook = await receiver();
  const channel = await channelFor({ webhookUrl: `${hook.url}/in` });
  expect(channel).toMatchObject({ kind: 'WEBHOOK', destination: hook.url });
  const agent = await newAgent();
  const approvalId = await hold(agent, { note: 'private-argument' });
  const request = await hook.next();
  expect(request.body).not.toContain('private-argument');
  expect(verified(channel, request)).toMatchObject({
    type: 'approval.opened',
    data: { approvalId, agent: agent.handle, tool: 'refund', severity: 'MEDIUM' },
  });
  const { id } = await admin.intervene('pause', agent, 'Looping');
  expect(verified(channel, await hook.next())).toMatchObject({
    type: 'intervention.created',
    data: { interventionId: id, action: 'PAUSE', reason: 'Looping', agentId: agent.id },
  });
});

test("a rule's cooldown silences notices and counts them, and LOG_ONLY sends none", async () => {
  const hook = await receiver();
  const channel = await channelFor({ webhookUrl: hook.url });
  const agent = await newAgent();
  for (const action of ['NOTIFY_ADMIN', 'LOG_ONLY']) {
    await admin.run('mutation($input: CreateRuleInput!) { createRule(input: $input) { id } }', {
      input: {
        name: action,
        action,
        category: 'ANOMALY_DETECTION',
        severity: 'HIGH',
        when: 'true',
        cooldownSeconds: 1,
        appliesTo: [agent.id],
      },
    });
  }
  // One batch, so all three fall in one cooldown.
  const inputs = Array(3).fill({ sessionId: agent.sessionId, tool: 'search' });
  const [first] = await agent.run('mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { id createdAt } }', {
    inputs,
  });
  await passing(new Date(Date.parse(first.createdAt) + 1000).toISOString());
  await agent.check('search');
  const { data } = verified(channel, await hook.next());
  expect(data).toMatchObject({ rule: 'NOTIFY_ADMIN', decisionId: first.id });
  expect(data).not.toHaveProperty('silencedSinceLastNotice');
  expect(verified(channel, await hook.next()).data.silencedSinceLastNotice).toBe(2);
  expect(await deliveriesOf(admin, channel)).toHaveLength(2);
});

test('a failure is retried under the same id', async () => {
  const hook = await receiver((response, count) => response.writeHead(count === 1 ? 503 : 204).end());
  const channel = await channelFor({ webhookUrl: hook.url });
  await hold(await newAgent());
  await eventually(() => deliveriesOf(admin, channel)).toMatchObject([{ status: 'DELIVERED', attempts: 2 }]);
  const [{ id }] = await deliveriesOf(admin, channel);
  expect(hook.requests.map(({ headers }) => headers['webhook-id'])).toEqual([id, id]);
});

test("every channel's retry is found, behind another channel's backlog", async () => {
  const dead = await channelFor({ webhookUrl: (await receiver((response) => response.writeHead(503).end())).url });
  const flaky = await parallel(2, async () => {
    const hook = await receiver((response, count) => response.writeHead(count <= 5 ? 503 : 204).end());
    return channelFor({ webhookUrl: hook.url });
  });
  const agent = await newAgent();
  await parallel(5, (i) => hold(agent, { i }));
  const all = (status) => Array(5).fill({ status });
  for (const channel of flaky) await eventually(() => deliveriesOf(admin, channel)).toMatchObject(all('DELIVERED'));
  expect(await deliveriesOf(admin, dead)).toMatchObject(all('PENDING'));
});

test('a name written with combining marks makes no link', async () => {
  const hook = await receiver();
  await channelFor({ slackUrl: hook.url });
  await admin.intervene('pause', await newAgent(), 'cafe\u0301.example उदाहरण.भारत');
  expect((await hook.next()).body).toContain('cafe\u0301[.]example उदाहरण[.]भारत');
});

test('a channel hears nothing below its severity, or while it is disabled', async () => {
  const hook = await receiver(() => {});
  const channel = await channelFor({ webhookUrl: hook.url, minSeverity: 'HIGH' });
  const agent = await newAgent();
  await hold(agent);
  await admin.intervene('pause', agent);
  await update(channel, { enabled: false });
  await admin.intervene('kill', agent);
  await update(channel, { enabled: true, minSeverity: 'LOW' });
  await admin.intervene('restart', agent);
  expect((await deliveriesOf(admin, channel)).map(({ status }) => status)).toEqual(['CANCELLED', 'PENDING']);
});

test('two nodes deliver each notice once, while another channel never answers', async () => {
  const [dead, live] = [await receiver(() => {}), await receiver()];
  const stuck = await channelFor({ webhookUrl: dead.url });
  const channel = await channelFor({ webhookUrl: live.url });
  const agent = await newAgent();
  const held = await parallel(30, (i) => hold(i % 2 ? agent : agent.on(second.url), { i }));
  const statuses = async (of) => (await deliveriesOf(admin, of)).map(({ status, attempts }) => `${status} ${attempts}`);
  await eventually(() => statuses(channel)).toEqual(Array(30).fill('DELIVERED 1'));
  expect(live.requests.map(({ body }) => JSON.parse(body).data.approvalId).sort()).toEqual(held.sort());
  expect((await deliveriesOf(admin, stuck)).filter(({ lastError }) => lastError)).toEqual([]);
});

test('in Slack, text makes no mention, link or line', async () => {
  const hook = await receiver();
  await channelFor({ slackUrl: hook.url });
  const agent = await newAgent();
  await admin.intervene('pause', agent, HOSTILE);
  const { text, blocks } = JSON.parse((await hook.next()).body);
  expect(text).toBe('[Checkrein HIGH] An agent was paused');
  expect(blocks.map((block) => block.text.type)).toEqual(['plain_text', 'plain_text']);
  expect(blocks[1].text.text.split('\n')).toContain(
    'Reason: &lt;!channel&gt; &lt;https[:]//evil[.]example|click&gt; www[.]evil[.]example Bcc: x@evil[.]example \\u202e',
  );
});

test.for(['STARTTLS', 'TLS'])('mail goes over %s, and text makes no header or link', async (security) => {
  const { port, received } = await mailServer({ secure: security === 'TLS' });
  await channelFor({ email: { ...MAIL, ...LOGIN, port, security } });
  await admin.intervene('kill', await newAgent(), HOSTILE);
  const { secure, to, message } = await received;
  expect({ secure, to }).toEqual({ secure: true, to: MAIL.to });
  const [head, ...body] = message.replaceAll('=\r\n', '').split('\r\n\r\n');
  expect(head).toContain('Subject: [Checkrein CRITICAL] An agent was killed');
  expect(head).toContain('Content-Type: text/plain');
  expect(head).not.toContain('evil');
  expect(body.join()).toContain('https[:]//evil[.]example');
});

test('no password goes to a mail server that is unverified or offers no TLS', async () => {
  const [misnamed, plain] = [await mailServer(), await mailServer({ disabledCommands: ['STARTTLS'] })];
  const failure = async (more) =>
    (await testChannel(admin, await channelFor({ email: { ...MAIL, ...LOGIN, ...more } }))).lastError;
  expect(await failure({ port: misnamed.port, host: '127.0.0.1' })).toMatch(/certificate|altnames/);
  expect(await failure({ port: plain.port })).toContain('STARTTLS');
  expect([...misnamed.logins, ...plain.logins]).toEqual([]);
  expect(await failure({ port: misnamed.port, password: 'mistyped' })).toBe(
    'The mail server answered AUTH PLAIN with 535.',
  );
});

test('another organization cannot reach what the operator listed', async () => {
  const hook = await receiver();
  const tenant = await createOrganization(admin.url);
  expect(await refusal(createChannel(tenant, { webhookUrl: hook.url }))).toMatchObject({ field: 'webhookUrl' });
  for (const target of [{ slackUrl: `http://localhost:${hook.port}` }, { email: { ...MAIL, port: hook.port } }]) {
    const { status, lastError } = await testChannel(tenant, await createChannel(tenant, target));
    expect([status, lastError]).toEqual(['FAILED', expect.stringContaining('CHECKREIN_ALLOW_HOSTS')]);
  }
  expect(hook.requests).toEqual([]);
});

test.for([
  ['input', {}],
  ['input', { webhookUrl: 'http://localhost', slackUrl: 'http://localhost' }],
  ['webhookUrl', { webhookUrl: 'ftp://localhost' }],
  ['webhookUrl', { webhookUrl: 'nonsense' }],
  ['slackUrl', { slackUrl: 'http://user:pass@localhost' }],
  ['email.to.0', { email: { ...MAIL, to: ['a@corp.test\r\nBcc: b@corp.test'] } }],
  ['email.security', { email: { ...MAIL, ...LOGIN, security: 'NONE' } }],
  ['email.password', { email: { ...MAIL, username: 'user' } }],
])('a bad %s is refused', async ([field, input]) => {
  expect(await refusal(createChannel(admin, input))).toMatchObject({ code: 'BAD_USER_INPUT', field });
});

test('a delivery in flight survives kill -9, and a silent receiver times out', async () => {
  const own = await install();
  const hook = await receiver((response, count) => count > 1 && response.end());
  const server = await own.start(ALLOWED);
  const owner = new Admin(server.url, OWNER_KEY);
  const channel = await createChannel(owner, { webhookUrl: hook.url });
  await owner.pauseAll('Drill');
  const first = await hook.next();
  await server.stop('SIGKILL');
  const { url } = await own.start(ALLOWED);
  // While the dead node's lease runs out, so does the patience for receivers that never answer.
  const silent = await receiver(() => {});
  for (const { lastError } of await parallel(2, async (i) =>
    testChannel(admin, await channelFor(i ? { webhookUrl: silent.url } : { email: { ...MAIL, port: silent.port } })),
  )) {
    expect(lastError).toBe('There was no answer within 10 seconds.');
  }
  const again = await hook.next();
  expect(again.headers['webhook-id']).toBe(first.headers['webhook-id']);
  expect(verified(channel, again).data).toMatchObject({ action: 'PAUSE_ALL', reason: 'Drill' });
  await eventually(() => deliveriesOf(owner.on(url), channel)).toMatchObject([{ status: 'DELIVERED', attempts: 2 }]);
});
