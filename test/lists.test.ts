import { expect } from 'vitest';
import { createOrganization, install, OWNER_KEY, parallel, refusal, test } from './kit/index.ts';

/** Each list as [the path to it, a field that tells its nodes apart]. */
const LISTS = [
  [['agents'], 'id'],
  [['apiKeys'], 'id'],
  [['decisions'], 'id'],
  [['events'], 'id'],
  [['interventions'], 'id'],
  [['permissionsVersions'], 'id'],
  [['tools'], 'id'],
  [['agent(id: "worker")', 'sessions'], 'id'],
  [['agent(id: "worker")', 'tools'], 'id'],
  [['permissions', 'rows'], 'agent { id }'],
  [['permissions', 'tools'], 'toolName'],
];

async function readPage(admin, [path, field], args) {
  const list = `page: ${path.at(-1)}(${args}) { nodes { ${field} } edges { cursor } pageInfo { hasNextPage endCursor } }`;
  return path.length === 1 ? admin.run(`{ ${list} }`) : (await admin.run(`{ ${path[0]} { ${list} } }`)).page;
}

test('every list pages through each of its nodes once', async ({ admin, agent }) => {
  await parallel(3, async (i) => {
    await admin.intervene('pause', await admin.createAgent(`agent${i}`, 'ACT'));
    await agent.check('search', {}, { sessionId: await agent.startSession() });
  });
  for (const list of LISTS) {
    const whole = await readPage(admin, list, 'first: 100');
    expect(whole.nodes.length).toBeGreaterThan(2);
    let after = null;
    for (let start = 0; start < whole.nodes.length; start += 2) {
      const { nodes, edges, pageInfo } = await readPage(admin, list, `first: 2, after: ${JSON.stringify(after)}`);
      expect(nodes, `${list}`).toEqual(whole.nodes.slice(start, start + 2));
      expect(pageInfo).toEqual({ hasNextPage: start + 2 < whole.nodes.length, endCursor: edges.at(-1).cursor });
      after = pageInfo.endCursor;
    }
  }
});

test('every list refuses a bad size or cursor', async ({ admin, agent: _ }) => {
  for (const list of LISTS) {
    for (const [field, value] of [
      ['first', 101],
      ['first', -1],
      ['after', '"nonsense"'],
    ]) {
      expect(await refusal(readPage(admin, list, `${field}: ${value}`))).toMatchObject({
        code: 'BAD_USER_INPUT',
        field,
      });
    }
  }
});

test('NUL in a filter or a reference is bad input', async ({ admin }) => {
  for (const field of [
    'agent(id: "\\u0000")',
    'agents(search: "\\u0000")',
    'agents(after: "c:\\u0000")',
    'tools(workflow: "\\u0000")',
    'decisions(tool: "\\u0000")',
  ]) {
    const { errors } = await admin.send(
      `{ ${field} { __typename ${field.startsWith('agent(') ? '' : 'nodes { id }'} } }`,
    );
    expect(errors?.[0].extensions.code, field).toBe('BAD_USER_INPUT');
  }
});

const NESTED = [
  `agents(first: $first) { nodes { tier control { mayRun } permissions { workflow { key } source }
    sessions(first: 2) { totalCount nodes { agent { handle } } } tools(first: 2) { totalCount nodes { workflow { key } } } } }`,
  `decisions(first: $first) { nodes { arguments result { status } apiKey { name } tool { enabled }
    session { agent { tier } } agent { sessions(first: 2) { nodes { id } } } } }`,
  `permissionsVersions(first: $first) { nodes { diff previous { number } changes { agent { handle } }
    defaults { permission { effect } } ceilings { when } tools(first: 2) { nodes { toolName } }
    rows(first: 2) { totalCount nodes { tier cells { source } } } } }`,
  'permissions { rows(first: $first) { nodes { agent { tier control { mayRun } } cells { source } } } }',
];

test('a list of 100 costs no more SQL statements than a list of 5', { timeout: 120_000 }, async () => {
  const { url } = await (await install()).start();
  const admin = await createOrganization(url);
  await parallel(100, async (i) => (await admin.createAgent(`agent${i}`, 'ASSIST')).check('search', { i }));

  async function statements() {
    const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${OWNER_KEY}` } });
    return Number((await response.text()).match(/^checkrein_sql_statements_total (\d+)/m)[1]);
  }

  /** The least of three runs, since the server also polls its log in the background. */
  async function cost(list, first) {
    const costs = [];
    for (let run = 0; run < 3; run++) {
      const before = await statements();
      const result = await admin.run(`query($first: Int) { ${list} }`, { first });
      costs.push((await statements()) - before);
      expect((result.rows ?? result).nodes).toHaveLength(first);
    }
    return Math.min(...costs);
  }

  for (const list of NESTED) {
    const few = await cost(list, 5);
    expect(few).toBeGreaterThan(0);
    // A slow read can span several polls in all three runs; a statement per node would add 95.
    expect(await cost(list, 100), list).toBeLessThan(few + 40);
  }
});
