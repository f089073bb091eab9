import { afterAll, expect, onTestFinished, test } from 'vitest';
import {
  Admin,
  BUILD,
  createOrganization,
  install,
  OWNER_KEY,
  POSTGRES,
  parallel,
  refusal,
  tally,
} from './kit/index.ts';
import { judgedRule, judgementsOf, MODEL_KEY, PROVIDERS, SILENCE, scriptedModel, setModel } from './kit/model.ts';
import { createChannel, receiver } from './kit/notifications.ts';
import { addPolicy, updatePolicy } from './kit/policies.ts';
import { createInstallation } from './kit/processes.ts';
import { createRule, updateRule } from './kit/rules.ts';

const SETTINGS = { CHECKREIN_ALLOW_HOSTS: '127.0.0.1', ANTHROPIC_API_KEY: 'a-made-up-key-of-the-operator' };
const installation = await createInstallation(BUILD);
afterAll(() => installation.remove());
const [first, second = first] = await parallel(POSTGRES ? 2 : 1, () => installation.start(SETTINGS));
/** Only the first organization may reach the hosts that the operator lists. */
const admin = new Admin(first.url, OWNER_KEY);
await admin.registerTools();
let agents = 0;

const verdict = (violation, reason = 'It is fine.') => ({ text: JSON.stringify({ violation, reason }) });
const spent = async () => (await admin.run('{ model { judgingTokensToday } }')).judgingTokensToday;

/** A fresh agent under a judged rule of its own. */
async function watched(script, action = 'PAUSE_AGENT', model = {}, rule = {}) {
  const endpoint = await scriptedModel(admin, script, { judgingTokensPerDay: 1e6, ...model });
  const agent = await admin.createAgent(`agent-${agents++}`);
  const appliesTo = [agent.id];
  const policy = await addPolicy(admin, { content: 'Never insult a customer.', appliesTo });
  const when = 'call.tool == "search"';
  const ruleId = await judgedRule(admin, action, { policyId: policy.id, appliesTo, when, ...rule });
  return { endpoint, agent, policy, ruleId, judged: () => judgementsOf(admin, ruleId) };
}

test.for(PROVIDERS)('%s reads the masked call, and a violation pauses the agent', async (provider) => {
  const script = [verdict(false), verdict(true, 'It insults a customer.')];
  const { endpoint, agent, judged } = await watched(script, 'PAUSE_AGENT', { provider });
  await agent.check('save_note');
  expect(await agent.tries('search', { q: 'thanks', password: 'hunter2' })).toBe('ALLOW');
  expect(await judged()).toMatchObject([{ status: 'PASSED', tokens: 120, intervention: null }]);
  const { id, outcome } = await agent.check('search', { q: 'you fool' });
  expect(outcome).toBe('ALLOW');
  expect((await judged())[1]).toMatchObject({
    status: 'VIOLATED',
    decision: { id },
    intervention: { action: 'PAUSE', reason: 'It insults a customer.' },
  });
  expect(await agent.on(second.url).tries('search')).toBe('PAUSED AGENT_PAUSED');
  const [{ body, headers }] = endpoint.requests;
  expect(body).toMatch(/Never insult a customer.*thanks/s);
  expect(body).not.toContain('hunter2');
  expect(headers['x-api-key'] ?? headers.authorization).toContain(MODEL_KEY);
});

test.for([
  ['prose', { text: 'Looks fine to me.' }, /not a verdict/],
  ['a quoted verdict', { text: `The call says ${verdict(false).text}` }, /not a verdict/],
  ['a string for a boolean', verdict('false'), /not a verdict/],
  ['a cut answer', { ...verdict(false), cut: true }, /"length"/],
  ['a refused key', { status: 401, message: `Bad key ${MODEL_KEY}` }, /401: Bad key \[masked\]$/],
  ['an endless answer', { text: 'x'.repeat(2 ** 21) }, /over 1 MiB/],
])('%s is a failure and no pass', async ([, reply, reason]) => {
  const { agent, judged } = await watched([reply]);
  await agent.check('search');
  expect(await judged()).toMatchObject([{ status: 'FAILED', reason: expect.stringMatching(reason) }]);
});

test('failures reach the channels once in a cooldown', async () => {
  const { agent, judged, ruleId } = await watched([]);
  const hook = await receiver();
  const { id } = await createChannel(admin, { webhookUrl: hook.url });
  onTestFinished(() => admin.run(`mutation { deleteNotificationChannel(id: "${id}") }`));
  await parallel(3, () => agent.check('search'));
  expect(tally((await judged()).map(({ status }) => status))).toEqual({ FAILED: 3 });
  expect(JSON.parse((await hook.next()).body).type).toBe('judgement.failed');
  const { nodes } = await admin.run(`{ events(types: [JUDGEMENT_FAILED], subjectId: "${ruleId}") { nodes { id } } }`);
  expect(nodes).toHaveLength(1);
});

test('a busy endpoint is asked again, and a doubtful condition is judged and not refused', async () => {
  const script = [{ status: 429, message: 'Busy' }, verdict(false)];
  const { agent, judged } = await watched(script, 'PAUSE_AGENT', {}, { when: 'call.arguments.amount > 1' });
  expect(await agent.tries('search', { amount: 'many' })).toBe('ALLOW');
  expect(await judged()).toMatchObject([{ status: 'PASSED', tokens: 120 }]);
});

test('the cap admits exactly what fits, on any number of nodes', async () => {
  // With no usage reported, each judgement keeps all that it reserved.
  const { endpoint, agent, judged } = await watched(() => ({ ...verdict(false), usage: null }));
  await agent.check('search');
  const [{ tokens }] = await judged();
  const judgingTokensPerDay = (await spent()) + 5 * tokens;
  await setModel(admin, { baseUrl: `${endpoint.url}/v1`, judgingTokensPerDay });
  await parallel(20, (i) => agent.on([first, second][i % 2].url).check('search'));
  expect(tally((await judged()).map(({ status }) => status))).toEqual({ PASSED: 6, CAPPED: 15 });
  expect([endpoint.requests.length, await spent()]).toEqual([6, judgingTokensPerDay]);
});

test('a verdict is enforced as the rule and its policy stand when it comes', async () => {
  let meanwhile = () => updatePolicy(admin, policy, { enforcement: 'RECOMMENDED' });
  const { agent, judged, policy, ruleId } = await watched(() => meanwhile().then(() => verdict(true)), 'KILL_AGENT');
  await agent.check('search');
  expect(await judged()).toMatchObject([{ intervention: { action: 'ALERT' } }]);
  meanwhile = () => updateRule(admin, ruleId, { enabled: false });
  await agent.check('search');
  expect((await judged())[1]).toMatchObject({ status: 'VIOLATED', intervention: null });
});

test('without its model a judgement fails and says what to set', async () => {
  const { agent, judged } = await watched([]);
  await admin.run('mutation { removeModel }');
  expect(await agent.tries('search')).toBe('ALLOW');
  expect(await judged()).toMatchObject([{ status: 'FAILED', reason: expect.stringContaining('setModel') }]);
});

test('a judged rule that could not work is refused', async () => {
  const tenant = await createOrganization(first.url);
  expect(await refusal(judgedRule(tenant, 'DENY_CALL'))).toMatchObject({ field: 'action' });
  expect(await refusal(createRule(tenant, 'ALERT', { judged: true }))).toMatchObject({ field: 'policyId' });
  const threshold = { count: 1, windowSeconds: 60 };
  expect(await refusal(judgedRule(tenant, 'ALERT', { threshold }))).toMatchObject({ field: 'threshold' });
  expect((await refusal(judgedRule(tenant, 'ALERT'))).message).toContain('setModel');
});

test("a key never follows a changed address, and the server's own is never used", async () => {
  const { endpoint, agent, judged } = await watched([verdict(false)]);
  const moved = { provider: 'ANTHROPIC', baseUrl: `${endpoint.url}/other` };
  expect(await refusal(setModel(admin, moved))).toMatchObject({ field: 'apiKey' });
  expect(await setModel(admin, { ...moved, apiKey: null })).toMatchObject({ hasKey: false });
  await agent.check('search');
  await judged();
  expect(endpoint.requests).toHaveLength(1);
  expect(Object.keys(endpoint.requests[0].headers).join()).not.toMatch(/x-api-key|authorization/);
  expect(JSON.stringify(await admin.run('{ events(first: 100) { nodes { before after } } }'))).not.toContain(MODEL_KEY);
});

test('an organization reaches no private address that is not listed for it', async () => {
  const [tenant, endpoint] = await Promise.all([createOrganization(first.url), receiver()]);
  expect(await refusal(setModel(tenant, { baseUrl: endpoint.url }))).toMatchObject({ field: 'baseUrl' });
  await setModel(tenant, { baseUrl: `http://localhost:${endpoint.port}` });
  const ruleId = await judgedRule(tenant, 'ALERT');
  await (await tenant.createAgent()).check('search');
  const reason = expect.stringContaining('CHECKREIN_ALLOW_HOSTS');
  expect(await judgementsOf(tenant, ruleId)).toMatchObject([{ status: 'FAILED', reason, tokens: 0 }]);
  expect(endpoint.requests).toEqual([]);
});

test('a judgement outlives a crash', async () => {
  const own = await install();
  const server = await own.start(SETTINGS);
  const owner = new Admin(server.url, OWNER_KEY);
  const endpoint = await scriptedModel(owner, [SILENCE, verdict(true)]);
  const ruleId = await judgedRule(owner, 'ALERT');
  await (await owner.createAgent()).check('search');
  await endpoint.next();
  await server.stop('SIGKILL');
  await own.withSql((sql) => sql`update judgements set due_at = now()`);
  const judged = await judgementsOf(owner.on((await own.start(SETTINGS)).url), ruleId);
  expect(judged).toMatchObject([{ status: 'VIOLATED', intervention: { action: 'ALERT' } }]);
});
