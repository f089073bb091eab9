import { expect } from 'vitest';
import { NODES, parallel, refusal, test } from './kit/index.ts';

const STOPS = [
  ['a pause', (admin, agent) => admin.intervene('pause', agent), 'PAUSED AGENT_PAUSED'],
  ['a kill', (admin, agent) => admin.intervene('kill', agent), 'DENY AGENT_KILLED'],
  ['a pause-all', (admin) => admin.pauseAll(), 'PAUSED ALL_PAUSED'],
  ['a switch-off', (admin) => admin.setToolEnabled('search', false), 'DENY TOOL_DISABLED'],
  ["one agent's switch-off", (admin, agent) => admin.setToolEnabled('search', false, agent), 'DENY TOOL_DISABLED'],
  ['a stricter cell', (admin, agent) => admin.setCell(agent, 'run_assistant', 'DENY'), 'DENY PERMISSION'],
  ['a stricter default', (admin) => admin.setDefault('run_assistant', 'ASK'), 'ASK PERMISSION'],
  ['a ceiling', (admin) => admin.setCeilings(['run_assistant', 'DENY']), 'DENY CEILING'],
  [
    'a revocation',
    (admin, { keyId }) => admin.run('mutation($keyId: ID!) { revokeApiKey(id: $keyId) { id } }', { keyId }),
    'UNAUTHENTICATED',
  ],
];

test.for(STOPS)('no call sent after %s is allowed on a busy node', async ([, stop, expected], { admin, agent }) => {
  const answer = (node) =>
    agent
      .on(node)
      .tries('search')
      .catch(({ code }) => code);
  expect(await Promise.all(NODES.map(answer))).toEqual(['ALLOW', 'ALLOW']);

  const later = [];
  let returned = false;
  const load = parallel(8, async () => {
    while (later.length < 24) {
      const sentAfter = returned;
      const heard = await answer(NODES[1]);
      if (sentAfter) later.push(heard);
    }
  });
  await answer(NODES[1]);
  await stop(admin, agent).finally(() => {
    returned = true;
  });
  const first = await Promise.all(NODES.map(answer));
  await load;
  expect(new Set([...first, ...later])).toEqual(new Set([expected]));
});

const history = async (admin) =>
  (await admin.run('{ interventions { nodes { action } } }')).nodes.map(({ action }) => action).reverse();

test('a stop repeated on any node returns the intervention in force', async ({ admin, agent }) => {
  const repeated = async (stop) => {
    const [first, ...others] = await parallel(4, (i) => stop(admin.on(NODES[i % 2])));
    expect(others).toEqual([first, first, first]);
    return first;
  };
  await repeated((node) => node.intervene('pause', agent));
  const kill = await repeated((node) => node.intervene('kill', agent));
  await repeated((node) => node.pauseAll());
  expect(await admin.intervene('pause', agent)).toEqual(kill);
  expect(await history(admin)).toEqual(['PAUSE', 'KILL', 'PAUSE_ALL']);
});

test('a pause keeps sessions, and resumeAll does not lift it', async ({ admin, agent }) => {
  const remote = agent.on(NODES[1]);
  await admin.intervene('pause', agent);
  await admin.pauseAll();
  await admin.resumeAll();
  expect(await remote.tries('search')).toBe('PAUSED AGENT_PAUSED');
  await admin.intervene('resume', agent);
  expect(await remote.tries('search')).toBe('ALLOW');
});

test('only a restart undoes a kill, and the sessions stay ended', async ({ admin, agent }) => {
  const remote = agent.on(NODES[1]);
  expect(await remote.tries('search')).toBe('ALLOW');
  await admin.intervene('kill', agent);
  expect(await refusal(admin.intervene('resume', agent))).toMatchObject({
    code: 'CONFLICT',
    message: expect.stringContaining('restartAgent'),
  });
  await admin.intervene('restart', agent);
  expect(await remote.tries('search')).toBe('DENY SESSION_ENDED');
  expect(await remote.tries('search', {}, { sessionId: await remote.startSession() })).toBe('ALLOW');
  expect(await history(admin)).toEqual(['KILL', 'RESTART']);
});

test.for([
  ['paused', (admin, agent) => admin.intervene('pause', agent), 'PAUSED'],
  ['paused with all others', (admin) => admin.pauseAll(), 'PAUSED'],
  ['killed', (admin, agent) => admin.intervene('kill', agent), 'FORBIDDEN'],
  ['denied run_assistant', (admin, agent) => admin.setCell(agent, 'run_assistant', 'DENY'), 'FORBIDDEN'],
])('an agent that is %s starts no session, but reads and reports', async ([, stop, code], { admin, agent }) => {
  const remote = agent.on(NODES[1]);
  const { id } = await remote.check('search');
  await stop(admin, agent);
  expect(await refusal(remote.startSession())).toMatchObject({ code });
  expect(await remote.run('{ viewer { agent { control { mayRun } } } }')).toEqual({
    agent: { control: { mayRun: false } },
  });
  expect((await remote.report(id)).result.status).toBe('SUCCEEDED');
});

test('the history says who intervened, when and why', async ({ admin, agent }) => {
  const operator = await admin.createKey('OPERATOR');
  await operator.intervene('pause', agent, 'Looping');
  await admin.pauseAll('Incident');
  const query = 'query($id: ID) { interventions(agentId: $id) { nodes { action reason createdAt actor { id } } } }';
  expect((await admin.run(query, { id: agent.id })).nodes).toEqual([
    { action: 'PAUSE', reason: 'Looping', createdAt: expect.any(String), actor: { id: operator.keyId } },
  ]);
});
