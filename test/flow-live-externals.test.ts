import { afterAll, expect, test } from 'vitest';
import { annotator, authority, bind, tool } from './kit/flow.ts';
import { audienceOf, checkMany, govern, POST, READ } from './kit/flow-live.ts';
import { Admin, BUILD, createOrganization, OWNER_KEY, refusal, summary } from './kit/index.ts';
import { receiver, setCredential } from './kit/notifications.ts';
import { createInstallation } from './kit/processes.ts';

const installation = await createInstallation(BUILD);
afterAll(() => installation.remove());
const server = await installation.start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1' });
/** Only the first organization may reach the hosts that the operator lists. */
const admin = new Admin(server.url, OWNER_KEY);
await admin.registerTools();
let agents = 0;

async function governed(...parts) {
  await govern(admin, ...parts);
  return admin.createAgent(`agent-${agents++}`);
}

const reply = (response, answer) => response.end(JSON.stringify({ version: 1, answer }));
const INTERNAL = { delta: { audience: ['internal'] }, requires: { attention: [], history: [] }, emits: [] };

const annotated = (url, limits = '', ...more) =>
  tool('search', "annotator = 'sorter'") +
  POST +
  annotator('sorter', "audiences = ['internal']") +
  `[externals]\n${limits}\n` +
  bind('annotators.sorter', `url = '${url}'`, ...more);

/** An external that answers only when told to. */
async function slow() {
  const waiting = [];
  return { ...(await receiver((response) => waiting.push(response))), answer: (said) => reply(waiting.shift(), said) };
}

test('an annotator labels a call, and is sent the stored credential', async () => {
  const external = await receiver((response) => reply(response, INTERNAL));
  await setCredential(admin, 'SORTER_TOKEN', 'open-sesame');
  const agent = await governed(annotated(external.url, '', "token_env = 'SORTER_TOKEN'"));
  const explain = 'query { explainCall(input: { tool: "search" }) { outcome } }';
  expect(await agent.run(explain)).toEqual({ outcome: 'ALLOW' });
  expect(await agent.tries('search', { q: 'plans' })).toBe('ALLOW');
  expect(await audienceOf(agent)).toBe('internal');
  const [, { headers, body }, ...others] = external.requests;
  expect(others).toEqual([]);
  expect(headers.authorization).toBe('Bearer open-sesame');
  expect(JSON.parse(body).artifact.args.arguments).toEqual({ q: 'plans' });
});

test.for([
  ['within 100 ms', () => {}, 'timeout_ms = 100'],
  ['status 500', (response) => response.writeHead(500).end(), ''],
  ['larger than 50 bytes', (response) => reply(response, INTERNAL), 'max_body_bytes = 50'],
  ['malformed', (response) => reply(response, {}), ''],
])('a failing external refuses the call: %s', async ([cause, respond, limits]) => {
  const agent = await governed(annotated((await receiver(respond)).url, limits));
  const decision = await agent.check('search');
  expect(summary(decision)).toBe('DENY FLOW');
  expect(decision.reasons[0].message).toContain(cause);
  expect(await audienceOf(agent)).toBe('public');
});

test('nobody is asked about a call that an earlier gate refuses, or at an address that is not allowed', async () => {
  const external = await receiver((response) => reply(response, INTERNAL));
  const agent = await governed(annotated(external.url));
  await admin.setToolEnabled('search', false, agent);
  expect(await agent.tries('search')).toBe('DENY TOOL_DISABLED');

  const tenant = await createOrganization(server.url);
  await govern(tenant, annotated(external.url));
  expect(await (await tenant.createAgent()).tries('search')).toBe('DENY FLOW');
  expect(external.requests).toEqual([]);
});

test('a waiting call holds up neither other calls nor a stop, and the stop then refuses it', async () => {
  const external = await slow();
  const agent = await governed(annotated(external.url));
  const read = agent.tries('search');
  await external.next();
  expect(await agent.tries('save_note')).toBe('ALLOW');
  await admin.intervene('pause', agent);
  external.answer(INTERNAL);
  expect(await read).toBe('PAUSED AGENT_PAUSED');
  expect(await audienceOf(agent)).toBe('public');
});

test('checkMany keeps its order within a session while a call waits', async () => {
  const external = await slow();
  const agent = await governed(annotated(external.url));
  const elsewhere = await agent.startSession();
  const pending = checkMany(agent, ['search'], ['save_note'], ['save_note'], ['save_note', {}, elsewhere]);
  await external.next();
  external.answer(INTERNAL);
  const decided = await pending;
  expect(decided.map(summary)).toEqual(['ALLOW', 'DENY FLOW', 'DENY FLOW', 'ALLOW']);
  expect(decided.map(({ sequence }) => sequence - decided[3].sequence)).toEqual([1, 2, 3, 0]);
});

test('an authority behind a URL approves or denies each call', async () => {
  const rulings = [{ ruling: 'approve' }, { ruling: 'deny', reason: 'Too much detail' }, { ruling: 'maybe' }];
  const external = await receiver((response, count) => reply(response, rulings[count - 1]));
  const agent = await governed(
    READ,
    POST,
    authority('desk', "permits = { audience_missing = ['public'] }"),
    bind('authorities.desk', `url = '${external.url}'`),
  );
  await agent.check('search');
  expect(await agent.tries('save_note')).toBe('ALLOW');
  expect((await agent.check('save_note')).reasons[0].message).toContain('denied the call (Too much detail)');
  expect(await agent.tries('save_note')).toBe('DENY FLOW');
  expect(JSON.parse(external.requests[0].body).artifact.requirements).toEqual([
    { kind: 'audience', required: 'public' },
  ]);
});

test('a membership source says who is internal', async () => {
  const external = await receiver((response) => reply(response, { members: ['a@corp.example'] }));
  const agent = await governed(
    READ,
    tool('send_mail', "requires = { audience = { contains = ['$to'] } }"),
    "[policy.audience]\ninternal = ['people:staff']\n",
    bind('audience.people', `url = '${external.url}'`, "selectors = [{ template = 'staff', feeds = 'internal' }]"),
  );
  await agent.check('search');
  expect(await agent.tries('send_mail', { to: 'a@corp.example' })).toBe('ALLOW');
  expect(await agent.tries('send_mail', { to: 'b@corp.example' })).toBe('DENY FLOW');
});

test('a shutdown does not wait for an external', async () => {
  const external = await slow();
  const agent = await governed(annotated(external.url, 'timeout_ms = 60000'));
  const refused = refusal(checkMany(agent, ['search'], ['save_note']));
  await external.next();
  expect(await server.stop()).toMatchObject({ code: 0 });
  expect((await refused).code).toBe('UNAVAILABLE');
});
