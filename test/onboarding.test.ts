import { expect } from 'vitest';
import { test as base, NODES, parallel, refusal } from './kit/index.ts';
import {
  acknowledge,
  addPolicy,
  archivePolicy,
  forceComplete,
  initiate,
  retire,
  updatePolicy,
} from './kit/policies.ts';

/** The administrator is on one node, and the agent on the other. */
const test = base.extend({
  agent: async ({ admin }, use) => use((await admin.createAgent('worker', 'ACT')).on(NODES[1])),
});

const onboarding = async (agent, fields) =>
  (await agent.run(`{ viewer { agent { onboarding { ${fields} } } } }`)).agent.onboarding;

/** The status, and whether the gate lets it act. */
async function state(agent) {
  const { status } = await onboarding(agent, 'status');
  const outcome = await agent.tries('save_note');
  return `${status} ${{ ALLOW: 'free', 'DENY NOT_ONBOARDED': 'limited' }[outcome]}`;
}

test('from not started to completed, and through a renewal', async ({ admin, agent }) => {
  expect(await state(agent)).toBe('NOT_STARTED free');
  const [a, b] = await parallel(2, () => addPolicy(admin));
  expect(await state(agent)).toBe('NOT_STARTED limited');
  expect(await agent.tries('search')).toBe('ALLOW');
  await initiate(admin, agent);
  expect(await state(agent)).toBe('IN_PROGRESS limited');
  await acknowledge(agent, a);
  const reworded = await updatePolicy(admin, a, { content: 'Be kind.' });
  await acknowledge(agent, b);
  expect(await state(agent)).toBe('IN_PROGRESS limited');
  await acknowledge(agent, reworded);
  expect(await initiate(admin, agent)).toBe('COMPLETED');
  expect(await state(agent)).toBe('COMPLETED free');
});

test('a first acknowledgement starts it, and a repeat records nothing', async ({ admin, agent }) => {
  const [policy] = await parallel(2, () => addPolicy(admin));
  expect(await acknowledge(agent, policy, policy)).toBe('IN_PROGRESS');
  const head = () => admin.run('{ events(first: 1) { nodes { id } } }');
  const before = await head();
  await acknowledge(agent, policy);
  expect(await head()).toEqual(before);
});

test.for([
  ['is reworded', {}, { content: 'Be kind.' }],
  ['is renamed', {}, { name: 'Manners' }],
  ['becomes mandatory', { enforcement: 'RECOMMENDED' }, { enforcement: 'MANDATORY' }],
])('renewal is needed when a policy %s', async ([, first, edit], { admin, agent }) => {
  const policy = await addPolicy(admin, first);
  await acknowledge(agent, policy);
  expect(await state(agent)).toBe('COMPLETED free');
  const edited = await updatePolicy(admin, policy, edit);
  expect(await state(agent)).toBe('NEEDS_RENEWAL limited');
  await acknowledge(agent, edited);
  expect(await state(agent)).toBe('COMPLETED free');
});

test('renewal is needed when a policy newly applies', async ({ admin, agent }) => {
  await admin.createAgent('other');
  const policy = await addPolicy(admin, { appliesTo: ['other'] });
  expect(await initiate(admin, agent)).toBe('COMPLETED');
  await updatePolicy(admin, policy, { appliesTo: ['*'] });
  expect(await state(agent)).toBe('NEEDS_RENEWAL limited');
});

test('a new priority, and policies that are not mandatory, limit nobody', async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  await acknowledge(agent, policy);
  await updatePolicy(admin, policy, { priority: 0 });
  for (const enforcement of ['RECOMMENDED', 'INFORMATIONAL'])
    await addPolicy(admin, { name: enforcement, enforcement });
  expect(await state(agent)).toBe('COMPLETED free');
  expect(await onboarding(agent, 'recommended { name }')).toEqual({ recommended: [{ name: 'RECOMMENDED' }] });
});

test.for([
  ['archived', archivePolicy],
  ['softened', (admin, policy) => updatePolicy(admin, policy, { enforcement: 'RECOMMENDED' })],
  ['narrowed', (admin, policy) => updatePolicy(admin, policy, { appliesTo: ['other'] })],
])(
  'it completes when the last pending policy is %s, so a new one is a renewal',
  async ([, withdraw], { admin, agent }) => {
    await admin.createAgent('other');
    const policy = await addPolicy(admin);
    expect(await initiate(admin, agent)).toBe('IN_PROGRESS');
    await withdraw(admin, policy);
    expect(await state(agent)).toBe('COMPLETED free');
    await addPolicy(admin);
    expect(await state(agent)).toBe('NEEDS_RENEWAL limited');
  },
);

test('a superseded version is a CONFLICT, and nothing sent with it counts', async ({ admin, agent }) => {
  const [a, b] = await parallel(2, () => addPolicy(admin));
  await updatePolicy(admin, b, { content: 'Be kind.' });
  expect(await refusal(acknowledge(agent, a, b))).toMatchObject({ code: 'CONFLICT' });
  expect(await state(agent)).toBe('NOT_STARTED limited');
});

test('an acknowledgement that races an edit never covers the new wording', async ({ admin, agent }) => {
  let policy = await addPolicy(admin);
  await acknowledge(agent, policy);
  for (let round = 0; round < 10; round++) {
    const read = await updatePolicy(admin, policy, { content: `Read ${round}` });
    const racers = [
      () => acknowledge(agent, read).catch(({ code }) => code),
      () => updatePolicy(admin, read, { content: 'Unread' }),
    ];
    const [answer, edited] =
      round % 2
        ? await Promise.all(racers.map((go) => go()))
        : (await Promise.all(racers.toReversed().map((go) => go()))).toReversed();
    policy = edited;
    expect(await state(agent)).toBe('NEEDS_RENEWAL limited');
    const { changes } = await onboarding(agent, 'changes { acknowledgement { version { id } } }');
    expect(answer).toBe(changes[0].acknowledgement.version.id === read.current.id ? 'COMPLETED' : 'CONFLICT');
  }
});

test('re-initiating sets every acknowledgement aside', async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  await acknowledge(agent, policy);
  expect(await state(agent)).toBe('COMPLETED free');
  await initiate(admin, agent, 'reinitiate');
  expect(await state(agent)).toBe('IN_PROGRESS limited');
  await acknowledge(agent, policy);
  expect(await state(agent)).toBe('COMPLETED free');
});

test("force-complete needs a reason, shows as forced, and covers only today's versions", async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  expect(await state(agent)).toBe('NOT_STARTED limited');
  for (const reason of ['', ' \n'])
    expect(await refusal(forceComplete(admin, agent, reason))).toMatchObject({ field: 'reason' });
  expect(await forceComplete(admin, agent)).toEqual({ status: 'COMPLETED', forced: true });
  expect(await state(agent)).toBe('COMPLETED free');
  const edited = await updatePolicy(admin, policy, { content: 'Be kind.' });
  expect(await state(agent)).toBe('NEEDS_RENEWAL limited');
  await forceComplete(admin, agent);
  await acknowledge(agent, edited);
  expect(await onboarding(agent, 'forced')).toEqual({ forced: false });
});

test('it no longer shows as forced once the forced policy is only context', async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  await forceComplete(admin, agent);
  await updatePolicy(admin, policy, { enforcement: 'INFORMATIONAL', content: 'Other words.' });
  expect(await onboarding(agent, 'forced')).toEqual({ forced: false });
});

test('a paused agent cannot acknowledge, and a retired one cannot be onboarded', async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  await admin.intervene('pause', agent);
  expect(await refusal(acknowledge(agent, policy))).toMatchObject({ code: 'PAUSED' });
  await retire(admin, agent);
  for (const steer of [initiate, forceComplete])
    expect(await refusal(steer(admin, agent))).toMatchObject({ code: 'CONFLICT' });
});

test('checkPolicyChanges lists the stale agents with what changed, and tells them', async ({ admin, agent }) => {
  const [renewed] = await parallel(2, (i) => admin.createAgent(`agent-${i}`));
  const policy = await addPolicy(admin, { content: 'One' });
  await acknowledge(agent, policy);
  await updatePolicy(admin, policy, { content: 'Two' });
  await acknowledge(renewed, await updatePolicy(admin, policy, { content: 'Three' }));
  const stream = agent.subscribe('subscription { onboarding { status } }');
  await stream.next();
  expect(
    await admin.run('mutation { checkPolicyChanges { totalCount nodes { agent { handle } changes { diff } } } }'),
  ).toEqual({
    totalCount: 1,
    nodes: [{ agent: { handle: 'worker' }, changes: [{ diff: '- One\n+ Three' }] }],
  });
  expect(await stream.next()).toEqual({ status: 'NEEDS_RENEWAL' });
});

test.for(['ws', 'sse'])(
  'a subscribed agent hears of its own changes only, over %s',
  async (transport, { admin, agent }) => {
    const other = (await admin.createAgent('other')).on(NODES[1]);
    const query = 'subscription { onboarding { status pending { content } } }';
    const [mine, theirs] = [agent, other].map((client) => client.subscribe(query, {}, transport));
    const heard = (status, ...texts) => ({ status, pending: texts.map((content) => ({ content })) });
    expect([await mine.next(), await theirs.next()]).toEqual([heard('NOT_STARTED'), heard('NOT_STARTED')]);

    await addPolicy(admin, { content: 'Theirs', appliesTo: ['other'] });
    expect(await theirs.next()).toEqual(heard('NOT_STARTED', 'Theirs'));
    const policy = await addPolicy(admin, { content: 'Ours' });
    expect([await mine.next(), await theirs.next()]).toEqual([
      heard('NOT_STARTED', 'Ours'),
      heard('NOT_STARTED', 'Theirs', 'Ours'),
    ]);
    await acknowledge(agent, policy);
    expect(await mine.next()).toEqual(heard('COMPLETED'));
    await updatePolicy(admin, policy, { priority: 1 });
    await updatePolicy(admin, policy, { content: 'New' });
    expect(await mine.next()).toEqual(heard('NEEDS_RENEWAL', 'New'));
    await forceComplete(admin, agent);
    expect(await mine.next()).toEqual(heard('COMPLETED'));
    await initiate(admin, agent, 'reinitiate');
    expect(await mine.next()).toEqual(heard('IN_PROGRESS', 'New'));
  },
);
