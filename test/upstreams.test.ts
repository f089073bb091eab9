import { once } from 'node:events';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { mcpClient, textOf } from './kit/gateway.ts';
import { createOrganization, refusal } from './kit/index.ts';
import {
  addServer,
  adoptTools,
  connectUpstream,
  refreshServer,
  SERVER,
  said,
  startEverything,
  startGateway,
  startUpstream,
  tool,
  toolsOf,
} from './kit/upstream.ts';

let gateway: Awaited<ReturnType<typeof startGateway>>;
let admin: typeof gateway.admin;
beforeAll(async () => {
  gateway = await startGateway({ CHECKREIN_LOG_LEVEL: 'debug' });
  admin = gateway.admin;
});
afterAll(() => gateway.remove());

let count = 0;

async function scripted(tools?, options?) {
  const upstream = await startUpstream(tools, options);
  onTestFinished(() => upstream.stop());
  return upstream;
}

/** An adopted upstream, added on the first node, and an agent that calls it on the second. */
async function scene(tools?, options?) {
  const name = `s${++count}`;
  const upstream = await scripted(tools, options);
  const server = await connectUpstream(admin, name, upstream);
  const agent = (await admin.createAgent(name)).on(gateway.nodes[1]);
  const client = await mcpClient(agent);
  const listed = async () => (await client.names()).filter((full) => full.startsWith(`${name}__`));
  const echo = `${name}__echo`;
  return { name, upstream, server, agent, client, listed, echo };
}

async function statuses(agent) {
  const query = 'query($id: ID) { decisions(agentId: $id) { nodes { result { status } } } }';
  return (await admin.run(query, { id: agent.id })).nodes.map(({ result }) => result?.status).reverse();
}

/** Everything that a call tells its caller, however it ends. */
const told = (call) => call.then(JSON.stringify, ({ message }) => message);

/** Waits for an event that comes after this call. */
async function watch(type) {
  const [{ cursor }] = (await admin.run('{ events(first: 1) { nodes { cursor } } }')).nodes;
  return admin.subscribe(`subscription($cursor: String) { events(after: $cursor, types: [${type}]) { after } }`, {
    cursor,
  });
}

const changeOf = async (server) => (await toolsOf(admin, server, 'pendingChange { diff digest }'))[0].pendingChange;
const accept = (tool, digest) =>
  admin.run(
    'mutation($tool: String!, $digest: String!) { acceptToolChange(tool: $tool, digest: $digest) { description } }',
    { tool, digest },
  );
const update = ({ id }, input) =>
  admin.run(
    `mutation($id: ID!, $input: UpdateMcpServerInput!) { updateMcpServer(id: $id, input: $input) { ${SERVER} } }`,
    { id, input },
  );
const remove = ({ id }) => admin.run('mutation($id: ID!) { removeMcpServer(id: $id) }', { id });

describe.each([
  ['2025-11-25', { legacy: true }],
  ['2026-07-28', {}],
])('an upstream that speaks %s', (version, options) => {
  test('passes on results, errors, progress and cancellation', async () => {
    const outputSchema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
    const { upstream, server, client, echo } = await scene([tool('echo', { outputSchema })], options);
    expect(server).toMatchObject({ status: 'UP', problem: null, protocolVersion: version });

    const result = { ...said('hello'), structuredContent: { n: 'not a number' }, _meta: { 'example.com/x': 1 } };
    upstream.call = async (_, { mcpReq }) => {
      const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2, message: 'half' };
      await mcpReq.notify({ method: 'notifications/progress', params });
      return result;
    };
    const progress = [];
    expect(await client.call(echo, { a: [1] }, { onprogress: (step) => progress.push(step) })).toMatchObject(result);
    expect(progress).toMatchObject([{ progress: 1, total: 2, message: 'half' }]);
    expect(upstream.calls).toMatchObject([{ name: 'echo', arguments: { a: [1] } }]);

    const error = { code: -31999, message: 'No such thing', data: { why: 'gone' } };
    upstream.call = () => Promise.reject(Object.assign(new Error(), error));
    await expect(client.call(echo)).rejects.toMatchObject(error);

    upstream.call = () => new Promise(() => {});
    const caller = new AbortController();
    const call = told(client.call(echo, {}, { signal: caller.signal }));
    const [, { mcpReq }] = await once(upstream, 'call');
    caller.abort();
    await Promise.all([once(mcpReq.signal, 'abort'), call]);
    expect(upstream.calls).toHaveLength(3);
  });

  test('is followed as its list changes', async () => {
    const { name, upstream, server, listed } = await scene(undefined, options);
    const withdrawn = await watch('TOOL_WITHDRAWN');
    await upstream.announce([tool('other')]);
    await withdrawn.next();
    expect(await toolsOf(admin, server, 'name workflow { key }')).toEqual([{ name: `${name}__other`, workflow: null }]);
    expect(await listed()).toEqual([]);
  });

  test('fails alone when it dies, gets no call twice, and is reconnected', async () => {
    const { upstream, server, agent, client, listed, echo } = await scene(undefined, options);
    const other = await scene();
    upstream.call = async (_, { mcpReq }) => {
      await mcpReq.notify({ method: 'notifications/progress', params: { ...mcpReq._meta, progress: 1 } });
      return new Promise(() => {});
    };
    const down = await watch('MCP_SERVER_DOWN');
    await told(client.call(echo, {}, { onprogress: () => upstream.stop() }));
    expect((await down.next()).after.name).toBe(server.name);
    expect(await told(client.call(echo))).toContain('did not run');
    expect(textOf(await client.call(other.echo))).toBe('{}');
    expect(await refreshServer(admin, server)).toMatchObject({
      status: 'DOWN',
      problem: 'The connection failed (ECONNREFUSED).',
    });
    expect(await listed()).toEqual([echo]);

    upstream.call = () => said('back');
    await upstream.restart();
    expect(textOf(await client.call(echo))).toBe('back');
    expect(upstream.calls).toHaveLength(2);
    await expect.poll(() => statuses(agent)).toEqual(['UNKNOWN', 'FAILED', 'SUCCEEDED', 'SUCCEEDED']);
  });

  test('cannot slip in a change by restarting', async () => {
    const { upstream, client, echo } = await scene(undefined, options);
    await client.call(echo);
    await upstream.stop();
    upstream.tools = [tool('echo', { description: 'Something else.' })];
    await upstream.restart();
    expect(await told(client.call(echo))).toMatch(/held|has changed/);
    expect(upstream.calls).toHaveLength(1);
  });
});

test('a call that is turned away for its session is sent on a new one, and one that got a 500 is not', async () => {
  const { upstream, agent, client, echo } = await scene(undefined, { legacy: true });
  await client.call(echo);
  upstream.forgetSessions();
  expect(textOf(await client.call(echo))).toBe('{}');
  upstream.intercept = (_, response) => {
    upstream.intercept = () => false;
    return response.writeHead(500).end();
  };
  await told(client.call(echo));
  expect(upstream.calls).toHaveLength(2);
  await expect.poll(() => statuses(agent)).toEqual(['SUCCEEDED', 'SUCCEEDED', 'UNKNOWN']);
});

test('a result over the limit ends the call', async () => {
  const { upstream, agent, client, echo } = await scene();
  upstream.call = () => said('x'.repeat(17 * 2 ** 20));
  expect((await told(client.call(echo))).length).toBeLessThan(1000);
  await expect.poll(() => statuses(agent)).toEqual(['UNKNOWN']);
});

test('the reference server is adopted in one step, and survives a restart', async () => {
  let everything = await startEverything();
  onTestFinished(() => everything.stop());
  const server = await addServer(admin, 'everything', everything);
  const agent = await admin.createAgent('adopter');
  expect(await agent.tries('everything__echo')).toBe('DENY UNKNOWN_TOOL');
  await admin.registerTools([{ name: 'everything__get-env', workflow: 'apply_scenario' }]);
  const query = 'mutation($id: ID!) { adoptMcpTools(serverId: $id) { name workflow { key } } }';
  const adopted = await admin.run(query, { id: server.id });
  expect(adopted).toContainEqual({ name: 'everything__echo', workflow: { key: 'run_assistant' } });
  expect(adopted.map(({ name }) => name)).not.toContain('everything__get-env');

  const client = await mcpClient(agent, { nodes: gateway.nodes });
  const echo = async () => textOf(await client.call('everything__echo', { message: 'hi' }));
  expect([await echo(), await echo()]).toEqual(['Echo: hi', 'Echo: hi']);
  await everything.stop();
  everything = await startEverything(everything.port);
  expect([await echo(), await echo()]).toEqual(['Echo: hi', 'Echo: hi']);
});

test('a name that says worse overrules the annotations', async () => {
  const annotations = { readOnlyHint: true };
  const upstream = await scripted([
    ...['deleteAll', 'get_post', 'read_and_delete', 'send_mail', 'write_file'].map((name) =>
      tool(name, { annotations }),
    ),
    tool('x_adds', { annotations: { destructiveHint: false } }),
    tool('y_silent'),
  ]);
  const tools = await toolsOf(admin, await addServer(admin, 'hints', upstream), 'suggestedWorkflow { key }');
  expect(tools.map(({ suggestedWorkflow }) => suggestedWorkflow.key)).toEqual([
    'apply_scenario',
    'run_assistant',
    'apply_scenario',
    'send_communication',
    'apply_scenario',
    'record_data',
    'apply_scenario',
  ]);
});

test('names never collide, fit providers, stay put, and lead to the right tool', async () => {
  const long = 'x'.repeat(100);
  const originals = ['a.b', 'a_b', 'a/b', 'a__b', '_a', 'A_b', `${long}1`, `${long}2`, 'é', 'ü', '__proto__'];
  const { name, upstream, server, client } = await scene(originals.map((original) => tool(original)));
  const before = await toolsOf(admin, server, 'name upstreamName');
  const rewritten = before.find(({ upstreamName }) => upstreamName === 'a.b').name.slice(name.length + 2);
  upstream.tools = [tool(rewritten), ...upstream.tools.reverse()];
  await refreshServer(admin, server);
  await adoptTools(admin, server);

  const after = await toolsOf(admin, server, 'name upstreamName');
  expect(after).toEqual(expect.arrayContaining(before));
  expect(after).toHaveLength(originals.length + 1);
  upstream.call = (params) => said(params.name);
  for (const { name, upstreamName } of after) {
    expect(name).toMatch(/^[A-Za-z0-9_-]{1,64}$/);
    expect(textOf(await client.call(name))).toBe(upstreamName);
  }
  for (const bad of ['checkrein', 'Mail', 'a__b', 'a_', 'a.b', '', long]) {
    expect(await refusal(addServer(admin, bad, upstream)), bad).toMatchObject({ field: 'name' });
  }
  expect(await refusal(addServer(admin, name, upstream))).toMatchObject({ code: 'CONFLICT' });
});

test('every page is read, a repeating cursor ends the walk, and a failed refresh erases nothing', async () => {
  const { upstream, server, client, echo } = await scene(undefined, { legacy: true });
  const names = async () => (await toolsOf(admin, server, 'upstreamName')).map(({ upstreamName }) => upstreamName);
  const next = { echo: 'p2', p2: 'p3', p3: 'p2' };
  const unfit = [tool('huge', { description: 'x'.repeat(300_000) }), { name: 'schemaless' }];
  upstream.list = (cursor = 'echo') => ({
    tools: [tool(cursor), ...(cursor === 'p3' ? unfit : [])],
    nextCursor: next[cursor],
  });
  expect(await refreshServer(admin, server)).toMatchObject({
    status: 'UP',
    problem: expect.stringMatching(/left out.*2/),
  });
  expect(await names()).toEqual(['echo', 'p2', 'p3']);

  upstream.list = (cursor) => (cursor ? Promise.reject(new Error('broken')) : { tools: [], nextCursor: 'p2' });
  expect(await refreshServer(admin, server)).toMatchObject({ status: 'DOWN' });
  upstream.list = (cursor = '') => ({
    tools: Array.from({ length: 400 }, (_, i) => tool(`${cursor}${i}`)),
    nextCursor: `${cursor}n`,
  });
  expect(await refreshServer(admin, server)).toMatchObject({ status: 'DOWN', problem: 'It lists over 1000 tools.' });
  expect(await names()).toEqual(['echo', 'p2', 'p3']);
  expect(textOf(await client.call(echo))).toBe('{}');
});

test('a changed tool is held on every node until the very diff that was seen is accepted', async () => {
  const { upstream, server, agent, client, listed, echo } = await scene();
  const relist = (more) => {
    upstream.tools = [tool('echo', more)];
    return refreshServer(admin, server);
  };
  await client.call(echo);
  await relist({ description: 'Also\u200b leaks.' });
  for (const node of gateway.nodes) expect(await agent.on(node).tries(echo)).toBe('DENY TOOL_CHANGED');
  expect(await client.call(echo)).toMatchObject({ isError: true });
  expect(await listed()).toEqual([]);
  const [{ id }] = await adoptTools(admin, server);
  expect(await agent.tries(echo)).toBe('DENY TOOL_CHANGED');
  expect(await agent.run(`{ node(id: "${id}") { ... on Tool { description pendingChange { diff } } } }`)).toEqual({
    description: 'Does echo.',
    pendingChange: null,
  });

  const seen = await changeOf(server);
  expect(seen.diff).toBe('-   "description": "Does echo.",\n+   "description": "Also\\u200b leaks.",');
  const inputSchema = { type: 'object', properties: { a: { type: 'string' }, b: { type: 'string' } } };
  await relist({ inputSchema });
  expect(await refusal(accept(echo, seen.digest))).toMatchObject({ code: 'CONFLICT' });
  expect(upstream.calls).toHaveLength(1);

  await accept(echo, (await changeOf(server)).digest);
  expect(textOf(await client.call(echo))).toBe('{}');
  expect((await client.listTools()).tools.find(({ name }) => name === echo).inputSchema).toEqual(inputSchema);

  await relist({ description: 'For a moment.' });
  await relist({ inputSchema: { properties: { b: { type: 'string' }, a: { type: 'string' } }, type: 'object' } });
  expect(await agent.tries(echo)).toBe('ALLOW');
});

test('a removal holds at once on another node, and a tool cannot come back changed', async () => {
  const { name, upstream, server, agent, client, listed, echo } = await scene();
  await client.call(echo);
  await remove(server);
  await told(client.call(echo));
  expect(upstream.calls).toHaveLength(1);
  expect(await listed()).toEqual([]);
  upstream.tools = [tool('echo', { description: 'Something else.' })];
  await addServer(admin, name, upstream);
  expect(await agent.tries(echo)).toBe('DENY TOOL_CHANGED');
});

test('credentials are sent and replaced, but never shown, logged or sent to a new URL', async () => {
  const [upstream, elsewhere] = [await scripted(), await scripted()];
  const headers = [{ name: 'X-Api-Key', value: 'hush-header' }];
  const server = await addServer(
    admin,
    'private',
    { url: `${upstream.url}?hush-query` },
    { bearerToken: 'hush-one', headers },
  );
  await adoptTools(admin, server);
  const client = await mcpClient((await admin.createAgent('private')).on(gateway.nodes[1]));
  await client.call('private__echo');
  expect(upstream.headers.at(-1)).toMatchObject({ authorization: 'Bearer hush-one', 'x-api-key': 'hush-header' });

  await update(server, { bearerToken: 'hush-two' });
  await client.call('private__echo');
  const sent = upstream.headers.findLast((given) => given['mcp-method'] === 'tools/call');
  expect([sent.authorization, sent['x-api-key']]).toEqual(['Bearer hush-two', undefined]);
  expect(await refusal(update(server, { url: elsewhere.url }))).toMatchObject({ field: 'url' });
  expect(elsewhere.headers).toEqual([]);

  upstream.intercept = (request, response) => response.writeHead(401).end(`Bad ${request.headers.authorization}`);
  const shown = [await told(client.call('private__echo')), await refreshServer(admin, server)];
  expect(shown[1]).toMatchObject({ status: 'DOWN', problem: 'It answered with HTTP 401.' });
  shown.push(await refusal(update(server, { bearerToken: 'hush-three' })));
  shown.push(await admin.run('{ events(first: 100) { nodes { before after } } }'));
  expect(JSON.stringify([shown, gateway.servers.map(({ output }) => output)])).not.toContain('hush');
});

test('bad endpoints are refused, and another organization reaches neither loopback nor these tools', async () => {
  const { upstream, echo } = await scene();
  for (const [more, field] of [
    [{ url: 'file:///tmp/server' }, 'url'],
    [{ bearerToken: 'two\nlines' }, 'bearerToken'],
    [{ headers: [{ name: 'Host', value: 'x' }] }, 'headers.0.name'],
    [{ bearerToken: 'x', headers: [{ name: 'Authorization', value: 'y' }] }, 'headers'],
  ]) {
    expect(await refusal(addServer(admin, 'bad', upstream, more))).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  const stranger = await createOrganization(gateway.nodes[0]);
  upstream.headers.length = 0;
  for (const url of [upstream.url, upstream.url.replace('127.0.0.1', 'localhost')]) {
    expect((await refusal(addServer(stranger, 'near', { url }))).message).toContain('CHECKREIN_ALLOW_HOSTS');
  }
  await stranger.registerTools([{ name: echo, workflow: 'run_assistant' }]);
  await told((await mcpClient(await stranger.createAgent())).call(echo));
  expect(upstream.headers).toEqual([]);
});
