import { once } from 'node:events';
import { expect, onTestFinished, vi } from 'vitest';
import { Checkrein, Refusal } from '../src/client/index.ts';
import { NODES, parallel, tally, test } from './kit/index.ts';
import { createPolicy, pendingFor, reword } from './kit/policies.ts';
import { proxyTo } from './kit/proxy.ts';

const PATIENCE = { timeout: 30_000 };

function connect(agent, options = {}) {
  const rein = new Checkrein({ url: NODES[1], key: agent.key, timeoutMs: 20_000, ...options });
  onTestFinished(() => rein.close());
  return rein;
}

function gate() {
  let open: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A call whose tool runs until it is aborted, and then until `cleanUp` is over. */
async function longCall(rein, cleanUp?, options?) {
  const started = gate();
  const tool = rein.guard('search', async (_, { signal }) => {
    started.open(signal);
    await once(signal, 'abort');
    await cleanUp;
    throw new Error('Interrupted');
  });
  const ended = tool({}, options).catch((error) => error);
  return { signal: await started.opened, ended };
}

const log = async (admin) =>
  (await admin.run('{ decisions { nodes { outcome result { status } } } }')).nodes
    .map(({ outcome, result }) => result?.status ?? outcome)
    .reverse();
const confirmed = async (admin) =>
  (await admin.run('{ pauseAll { intervention { receipts(confirmed: true) { totalCount } } } }')).intervention.receipts
    .totalCount;
const answer = (admin, verb, id, comment?) =>
  admin.run(`mutation($id: ID!, $comment: String) { ${verb}Call(id: $id, comment: $comment) { id } }`, { id, comment });

test('a tool runs on the checked arguments, and its result and spend are reported', async ({ admin, agent }) => {
  const rein = connect(agent);
  const args = { query: 'tides' };
  const call = rein.guard('search', ({ query }, { spend }) => {
    spend({ tokens: 5, costUsd: 0.25 });
    spend({ tokens: 2 });
    return query;
  })(args);
  args.query = 'changed';
  expect(await call).toBe('tides');
  await expect(rein.guard('search', () => Promise.reject(new Error('Broken')))()).rejects.toThrow('Broken');
  await rein.close();
  expect((await admin.run('{ decisions { nodes { arguments result { status tokens costUsd } } } }')).nodes).toEqual([
    { arguments: {}, result: { status: 'FAILED', tokens: null, costUsd: null } },
    { arguments: { query: 'tides' }, result: { status: 'SUCCEEDED', tokens: 7, costUsd: 0.25 } },
  ]);
  await expect(rein.guard('search', () => 1)()).rejects.toMatchObject({ codes: ['CLOSED'] });
});

test('refusals are typed, and bad input is named', async ({ admin, agent }) => {
  const rein = connect(agent);
  const tool = vi.fn();
  await admin.pauseAll();
  await expect(rein.guard('search', tool)()).rejects.toMatchObject({ outcome: 'PAUSED', codes: ['ALL_PAUSED'] });
  await expect.poll(() => confirmed(admin), PATIENCE).toBe(1);
  await admin.resumeAll();
  const unknown = await rein
    .guard('drop_table', tool)()
    .catch((error) => error);
  expect(unknown).toBeInstanceOf(Refusal);
  expect(unknown).toMatchObject({ outcome: 'DENY', codes: ['UNKNOWN_TOOL'] });
  await expect(rein.guard('search', tool)({ when: new Date() })).rejects.toThrow('"when"');
  await expect(connect({ key: 'wrong' }).guard('search', tool)()).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  expect(tool).not.toHaveBeenCalled();
});

test('concurrent calls stay within the limits of a message, and a bad one fails alone', async ({ admin, agent }) => {
  await admin.setCell(agent, 'record_data', [10, 3600]);
  const rein = connect(agent);
  const save = rein.guard('save_note', () => 'ran');
  const [bad, ...results] = await parallel(251, (i) =>
    save(i ? { text: i < 7 ? 'a '.repeat(400_000) : '' } : []).catch((error) => error),
  );
  expect(bad.code).toBe('BAD_USER_INPUT');
  expect(tally(results.map((result) => result.outcome ?? result))).toEqual({ ran: 10, LIMITED: 240 });
  expect(results.at(-1).retryAt.getTime()).toBeGreaterThan(Date.now());
});

test('sessions share a connection, and a name gives the same session', async ({ admin, agent }) => {
  const rein = connect(agent, { session: 'a' });
  await Promise.all([rein, rein.session('b'), rein.session('a')].map((each) => each.guard('search', () => 1)()));
  const { nodes } = await admin.run('{ decisions { nodes { session { externalId } } } }');
  expect(tally(nodes.map(({ session }) => session.externalId))).toEqual({ a: 2, b: 1 });
});

test('a held call is approved, rejected, cancelled, killed or expires', async ({ admin, agent }) => {
  const rein = connect(agent);
  const refund = rein.guard('refund', (_, { approval }) => approval.comment);
  const held = (order, react, signal?) =>
    refund({ order }, { onHeld: ({ approvalId }) => void react(approvalId), signal });
  expect(await held(1, (id) => answer(admin, 'approve', id, 'Just once'))).toBe('Just once');
  await expect(held(2, (id) => answer(admin, 'reject', id, 'Too much'))).rejects.toMatchObject({
    codes: ['APPROVAL_REJECTED'],
    comment: 'Too much',
    message: expect.stringContaining('Too much'),
  });
  const caller = new AbortController();
  await expect(held(3, () => setImmediate(() => caller.abort('Enough')), caller.signal)).rejects.toBe('Enough');
  await expect(refund({ order: 5 }, { onHeld: () => Promise.reject('No pager') })).rejects.toBe('No pager');
  await admin.run('mutation { updateOrganization(input: { approvalAnswerSeconds: 1 }) { id } }');
  await expect(refund({ order: 4 })).rejects.toMatchObject({ outcome: 'EXPIRED', codes: ['APPROVAL_EXPIRED'] });
  await expect(held(3, () => admin.intervene('kill', agent))).rejects.toMatchObject({ codes: ['AGENT_KILLED'] });
});

test('pauseAll aborts a tool in mid-call, and the receipt waits for it to settle', async ({ admin, agent }) => {
  const rein = connect(agent);
  const cleanUp = gate();
  const { signal, ended } = await longCall(rein, cleanUp.opened);
  await Promise.all([admin.pauseAll('Incident'), once(signal, 'abort')]);
  await expect(rein.guard('search', () => 1)()).rejects.toMatchObject({ outcome: 'PAUSED' });
  expect(await confirmed(admin)).toBe(0);
  cleanUp.open();
  expect(await ended).toMatchObject({ codes: ['ALL_PAUSED'], message: expect.stringContaining('Incident') });
  await expect.poll(() => confirmed(admin), PATIENCE).toBe(1);
  expect(await log(admin)).toEqual(['UNKNOWN', 'PAUSED']);
  await admin.resumeAll();
  expect(await rein.guard('search', () => 1)()).toBe(1);
});

test("the caller's signal and a revoked key abort a tool too", async ({ admin, agent }) => {
  const rein = connect(agent);
  const caller = new AbortController();
  const [own, other] = await Promise.all([longCall(rein, null, { signal: caller.signal }), longCall(rein)]);
  caller.abort('Enough');
  expect([await own.ended, other.signal.aborted]).toEqual(['Enough', false]);
  await admin.run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', { id: agent.keyId });
  expect(await other.ended).toMatchObject({ code: 'UNAUTHENTICATED' });
});

test('a client that was offline during a pause learns of it on reconnecting', async ({ admin, agent }) => {
  const proxy = await proxyTo(NODES[1]);
  const rein = connect(agent, { url: proxy.url });
  const { signal, ended } = await longCall(rein);
  proxy.set('cut');
  await expect(rein.guard('search', () => 1)()).rejects.toMatchObject({ outcome: 'UNAVAILABLE' });
  await admin.pauseAll();
  expect(signal.aborted).toBe(false);
  proxy.set('open');
  expect(await ended).toMatchObject({ codes: ['ALL_PAUSED'] });
  await expect.poll(() => confirmed(admin), PATIENCE).toBe(1);
});

test('a silent connection aborts the tool, whose result follows after reconnecting', async ({ admin, agent }) => {
  const proxy = await proxyTo(NODES[1]);
  const { ended } = await longCall(connect(agent, { url: proxy.url, timeoutMs: 2500 }));
  proxy.set('stalled');
  expect(await ended).toMatchObject({ outcome: 'UNAVAILABLE' });
  proxy.set('cut');
  proxy.set('open');
  await expect.poll(() => log(admin), PATIENCE).toEqual(['UNKNOWN']);
});

test('a lost ALLOW is asked for again, and decided once; a held call outlives the loss', async ({ admin, agent }) => {
  const proxy = await proxyTo(NODES[1]);
  const rein = connect(agent, { url: proxy.url });
  const held = gate();
  const refund = rein.guard('refund', () => 'refunded')(undefined, { onHeld: held.open });
  const { approvalId } = await held.opened;
  proxy.set('deaf');
  const search = rein.guard('search', () => 'found')();
  await expect.poll(() => log(admin), PATIENCE).toEqual(['ASK', 'ALLOW']);
  await answer(admin, 'approve', approvalId);
  proxy.set('cut');
  proxy.set('open');
  expect(await Promise.all([search, refund])).toEqual(['found', 'refunded']);
  await rein.close();
  expect(await log(admin)).toEqual(['ASK', 'SUCCEEDED', 'SUCCEEDED']);
});

test('a stop right behind an ALLOW reaches its call', async ({ admin, agent }) => {
  const proxy = await proxyTo(NODES[1]);
  const rein = connect(agent, { url: proxy.url });
  await rein.guard('search', () => 1)();
  proxy.set('deaf');
  const call = rein.guard('search', (_, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted()))();
  await expect.poll(() => log(admin), PATIENCE).toEqual(['SUCCEEDED', 'ALLOW']);
  await admin.pauseAll();
  proxy.set('open');
  await expect(call).rejects.toMatchObject({ codes: ['ALL_PAUSED'] });
});

test('a streaming tool is guarded until its last part', async ({ admin, agent }) => {
  const rein = connect(agent);
  async function* execute(_, { abortSignal }) {
    yield 'first';
    await Promise.all([once(abortSignal, 'abort'), admin.pauseAll()]);
    abortSignal.throwIfAborted();
  }
  const parts = rein.guardTools({ search: { execute } }).search.execute({}, {});
  expect((await parts.next()).value).toBe('first');
  await expect(parts.next()).rejects.toMatchObject({ codes: ['ALL_PAUSED'] });
  await rein.close();
  expect([await log(admin), await confirmed(admin)]).toEqual([['UNKNOWN'], 1]);
});

test('concurrent calls share one onboarding, and an edit that races it is handed over afresh', async ({ admin }) => {
  const agent = await admin.createAgent('worker', 'ACT');
  const policy = await createPolicy(admin, 'Doors', 'Lock them.');
  const handed = [];
  const onPolicies = async (policies) => handed.push(policies) === 1 && (await reword(admin, policy, 'Bolt them.'));
  const rein = connect(agent, { onPolicies });
  const save = rein.guard('save_note', () => 'saved');
  expect(await Promise.all([save(), save(), save()])).toEqual(Array(3).fill('saved'));
  expect(handed).toEqual([
    [{ name: 'Doors', content: 'Lock them.', version: 1 }],
    [{ name: 'Doors', content: 'Bolt them.', version: 2 }],
  ]);
  expect(await rein.prompt({ query: 'doors' })).toContain('Bolt them.');
  await expect(rein.prompt({ maxCharacters: 5 })).rejects.toMatchObject({ code: 'BAD_USER_INPUT' });
});

test('nothing is acknowledged without a working callback, or while edits keep coming', async ({ admin }) => {
  const agent = await admin.createAgent('worker', 'ACT');
  const policy = await createPolicy(admin, 'Doors', 'Lock them.');
  const cause = new Error('No room');
  let edits = 0;
  const refused = (onPolicies) =>
    connect(agent, { onPolicies })
      .guard('save_note', () => 'saved')()
      .catch((error) => error);
  const saying = (words) => ({ codes: ['NOT_ONBOARDED'], message: expect.stringContaining(words) });
  expect(await refused(undefined)).toMatchObject(saying('give the Checkrein client `onPolicies`'));
  expect(await refused(() => Promise.reject(cause))).toMatchObject({ ...saying('`onPolicies` failed'), cause });
  expect(await refused(() => reword(admin, policy, `Edit ${++edits}`))).toMatchObject(saying('keep changing'));
  expect(edits).toBe(3);
  expect(await pendingFor(admin, agent)).toEqual(['Doors']);
});
