import { expect } from 'vitest';
import { NODES, parallel, refusal, test } from './kit/index.ts';

const confirm = (agent, { id }) =>
  agent.run(`mutation { confirmStop(interventionId: "${id}") { confirmedAt agent { id } intervention { id } } }`);

const nodes = async (client, { id }, field, selection) =>
  (await client.run(`{ node(id: "${id}") { ... on Intervention { list: ${field} { nodes { ${selection} } } } } }`)).list
    .nodes;

const handles = async (client, stop, confirmed) =>
  (await nodes(client, stop, `receipts(confirmed: ${confirmed})`, 'agent { handle }')).map(({ agent }) => agent.handle);

test('a pause shows whether its agent has confirmed, and a repeat changes nothing', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const stop = await admin.intervene('pause', agent);
  expect(await nodes(admin, stop, 'receipts', 'confirmedAt')).toEqual([{ confirmedAt: null }]);
  expect((await refusal(confirm(other, stop))).code).toBe('NOT_FOUND');
  const receipt = await confirm(agent, stop);
  expect(await confirm(agent.on(NODES[1]), stop)).toEqual(receipt);
  expect(await nodes(admin, stop, 'receipts', 'confirmedAt')).toEqual([{ confirmedAt: receipt.confirmedAt }]);

  const resume = await admin.intervene('resume', agent);
  expect((await refusal(confirm(agent, resume))).code).toBe('CONFLICT');
  expect(await nodes(admin, resume, 'receipts', 'id')).toEqual([]);
});

test('a fleet confirms a pause-all at once, twice over, and a bad confirmation fails alone', async ({
  admin,
  agent,
}) => {
  const fleet = await parallel(20, (i) => admin.createAgent(`agent${i}`));
  const { intervention: stop } = await admin.pauseAll();
  const [receipts, bad] = await Promise.all([
    parallel(40, (i) => confirm(fleet[i >> 1].on(NODES[i % 3 ? 0 : 1]), stop)),
    refusal(confirm(agent, { id: 'nothing' })),
  ]);
  expect(bad.code).toBe('NOT_FOUND');
  expect(receipts.map(({ agent }) => agent.id)).toEqual(fleet.flatMap(({ id }) => [id, id]));
  expect((await handles(admin, stop, true)).sort()).toEqual(fleet.map(({ handle }) => handle).sort());
  expect(await handles(admin, stop, false)).toEqual(['worker']);
  expect((await admin.run('{ events(types: [STOP_CONFIRMED]) { nodes { id } } }')).nodes).toHaveLength(20);
});

test.for(['receipts', 'unfinishedCalls'])(
  "an agent's key cannot read %s, not even through pauseAll",
  async (field, { admin, agent }) => {
    await agent.check('search');
    const other = await admin.createAgent('other');
    const query = `subscription { pauseAll { intervention { ${field} { nodes { agent { handle } } } } } }`;
    const [allowed, ...barred] = [admin, agent, other].map((client) => client.subscribe(query));
    await Promise.all([allowed, ...barred].map((stream) => stream.next()));
    const { intervention: stop } = await admin.pauseAll();
    expect((await allowed.next()).intervention[field].nodes).toContainEqual({ agent: { handle: 'worker' } });
    for (const stream of barred) expect((await refusal(stream.next())).code).toBe('FORBIDDEN');
    expect((await refusal(nodes(other, stop, field, 'id'))).code).toBe('FORBIDDEN');
  },
);

test('unfinished calls are those allowed before the stop that have no result', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const [done, running, foreign] = [
    await agent.check('search'),
    await agent.check('search'),
    await other.check('search'),
  ];
  await agent.check('refund');
  await agent.report(done.id);
  const pause = await admin.intervene('pause', agent);
  const { intervention: pauseAll } = await admin.pauseAll();
  await admin.resumeAll();
  await other.check('search');

  const unfinished = async (stop) =>
    (await nodes(admin.on(NODES[1]), stop, 'unfinishedCalls', 'id')).map(({ id }) => id);
  expect(await unfinished(pause)).toEqual([running.id]);
  expect(await unfinished(pauseAll)).toEqual([foreign.id, running.id]);
  await agent.report(running.id, { status: 'FAILED' });
  expect(await unfinished(pause)).toEqual([]);
});
