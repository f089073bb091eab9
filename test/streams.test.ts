import { describe, expect } from 'vitest';
import { inTime } from './kit/in-time.ts';
import { createOrganization, NODES, parallel, refusal, test } from './kit/index.ts';

const pluck = (rows, field) => rows.map((row) => row[field]);

describe.for(['ws', 'sse'])('over %s', (transport) => {
  const subscribe = (client, field, variables = {}) => {
    const header = 'after' in variables ? '($after: String)' : '';
    return client.on(NODES[1]).subscribe(`subscription${header} { ${field} }`, variables, transport);
  };

  test('pauseAll gives the state, and then both halves of each quick pause', async ({ admin, agent }) => {
    const states = subscribe(agent, 'pauseAll { paused }');
    expect(await states.next()).toEqual({ paused: false });
    await admin.run('mutation { a: pauseAll { id } b: resumeAll { id } c: pauseAll { id } d: resumeAll { id } }');
    expect(pluck(await states.take(4), 'paused')).toEqual([true, false, true, false]);
  });

  test('agentControl follows every stop and the master gate', async ({ admin, agent }) => {
    const control = subscribe(agent, 'agentControl { mayRun status }');
    const take = async (count) => (await control.take(count)).map(({ mayRun, status }) => `${status} ${mayRun}`);
    expect(await take(1)).toEqual(['ACTIVE true']);
    const verbs = ['pause', 'resume', 'kill', 'restart'].map((verb) => `${verb}Agent(agentId: $id) { id }`);
    await admin.run(`mutation($id: ID!) { ${verbs.join(' ')} pauseAll { id } resumeAll { id } }`, { id: agent.id });
    expect(await take(6)).toEqual([
      'PAUSED false',
      'ACTIVE true',
      'KILLED false',
      'ACTIVE true',
      'ACTIVE false',
      'ACTIVE true',
    ]);
    await admin.setDefault('run_assistant', 'DENY');
    expect(await take(1)).toEqual(['ACTIVE false']);
    await admin.setCell(agent, 'run_assistant', 'ALLOW');
    expect(await take(1)).toEqual(['ACTIVE true']);
  });

  test.for([
    ['events', (_, agent) => agent.startSession()],
    ['decisions', async (_, agent) => agent.report((await agent.check('search')).id)],
    ['interventions', (admin, agent, round) => admin.intervene(round % 2 ? 'resume' : 'pause', agent)],
  ])('%s resumes by cursor with no gap or repeat while both nodes write', async ([field, write], { admin }) => {
    const agents = await parallel(2, (i) => admin.createAgent(`writer-${i}`));
    const writing = parallel(2, async (i) => {
      for (let round = 0; round < 10; round++) await write(admin.on(NODES[i]), agents[i].on(NODES[i]), round);
    });
    const heard = [];
    const resume = async (count) => {
      const stream = subscribe(admin, `${field}(after: $after) { id cursor }`, { after: heard.at(-1)?.cursor ?? '0' });
      heard.push(...(await stream.take(count)));
      await stream.stop();
    };
    while (heard.length < 15) await resume(5);
    await writing;
    const { nodes } = await admin.run(`{ ${field}(first: 100) { nodes { id cursor } } }`);
    await resume(nodes.length - heard.length);
    expect(heard).toEqual(nodes.reverse());
  });

  test('a cursor that is malformed or beyond the end is refused', async ({ admin }) => {
    for (const after of ['soon', '-1', '99999']) {
      const stream = subscribe(admin, 'events(after: $after) { id }', { after });
      expect(await refusal(stream.next())).toMatchObject({ field: 'after' });
    }
  });

  test('agents and organizations that send the same document each get only their own', async ({ admin }) => {
    const stranger = await createOrganization(NODES[0]);
    const owners = [admin, admin, stranger];
    const agents = await parallel(3, (i) => owners[i].createAgent(`agent-${i}`));
    const open = (field) => agents.map((agent) => subscribe(agent, field));
    const controls = open('agentControl { id reason }');
    const decisions = open('decisions(after: "0") { agent { id } }');
    const interventions = open('interventions(after: "0") { reason }');
    await Promise.all(controls.map((control) => control.next()));

    for (const [i, agent] of agents.entries()) {
      await agent.check('search');
      await owners[i].intervene('pause', agent, agent.handle);
    }
    await admin.pauseAll('Ours');
    await stranger.pauseAll('Theirs');
    for (const [i, { id, handle }] of agents.entries()) {
      const reasons = [handle, owners[i] === admin ? 'Ours' : 'Theirs'];
      expect(await controls[i].take(2)).toEqual(reasons.map((reason) => ({ id: `${id}:control`, reason })));
      expect(pluck(await interventions[i].take(2), 'reason')).toEqual(reasons);
      expect(await decisions[i].next()).toEqual({ agent: { id } });
    }
  });

  test.for(['revoked', 'expired'])(
    'a key that is %s loses its subscription, and no other does',
    async (fate, { admin }) => {
      const kept = subscribe(admin, 'pauseAll { paused }');
      await kept.next();
      const { viewer, lost } = await inTime(async (seconds) => {
        const expiresAt = fate === 'expired' ? new Date(Date.now() + seconds * 1000) : null;
        const viewer = await admin.createKey('VIEWER', { expiresAt });
        const lost = subscribe(viewer, 'pauseAll { paused }');
        await lost.next();
        return { viewer, lost };
      });
      if (fate === 'revoked')
        await admin.run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', { id: viewer.keyId });
      expect(await refusal(lost.next())).toMatchObject({ code: transport === 'ws' ? 4403 : 'UNAUTHENTICATED' });
      await admin.pauseAll();
      expect(await kept.next()).toEqual({ paused: true });
    },
  );
});

test('subscriptions give only what their filters match', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  await other.check('refund');
  await agent.check('search');
  const asked = await agent.check('refund');
  await admin.intervene('pause', other);
  await admin.pauseAll();
  const pause = await admin.intervene('pause', agent);
  const first = (field) => admin.subscribe(`subscription { ${field} }`).next();
  expect(await first(`decisions(after: "0", agentId: "${agent.id}", outcome: ASK) { id }`)).toEqual({ id: asked.id });
  expect(await first(`interventions(after: "0", agentId: "${agent.id}") { id }`)).toEqual({ id: pause.id });
  expect(await first('events(after: "0", types: [AGENT_CREATED]) { subjectId }')).toEqual({ subjectId: agent.id });
});

test('a subscriber catches up over several pages of the log', async ({ admin, agent }) => {
  const inputs = Array(100).fill({ sessionId: agent.sessionId, tool: 'search' });
  await parallel(11, () =>
    agent.run('mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { id } }', { inputs }),
  );
  const heard = await admin.on(NODES[1]).subscribe('subscription { decisions(after: "0") { sequence } }').take(1100);
  expect(pluck(heard, 'sequence')).toEqual(Array.from({ length: 1100 }, (_, i) => i + 1));
});
