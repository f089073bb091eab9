import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { ProtocolError } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { answer } from './kit/approvals.ts';
import { bind, sanitizer, tool } from './kit/flow.ts';
import { govern, sessionOf } from './kit/flow-live.ts';
import { callLog, mcpClient, refusalIn, textOf, VERSIONS } from './kit/gateway.ts';
import { summary } from './kit/index.ts';
import { createRule } from './kit/rules.ts';
import * as kit from './kit/upstream.ts';

const INTERNAL = "delta = { audience = ['internal'] }";
const PUBLIC = "requires = { audience = { contains = ['public'] } }";
const READ_AND_POST = tool('read', INTERNAL) + tool('post', PUBLIC);
const CATCH_ALL = tool('*', "annotator = 'noop'");
const CONFINED = "[policy.deployment]\nconfined_results = ['read']\n";
const scrub = (on, binding = "builtin = 'redact-email'") =>
  sanitizer('scrub', `on = ['${on}']`, "permits = { audience = { from = ['internal'], to = ['public'] } }") +
  bind('sanitizers.scrub', binding);
const ADDRESS = 'ann@corp.example';

let gateway: Awaited<ReturnType<typeof kit.startGateway>>;
let admin: typeof gateway.admin;
let count = 0;

beforeAll(async () => {
  gateway = await kit.startGateway();
  admin = gateway.admin;
}, 60_000);

afterAll(() => gateway?.remove());

const outcome = (result) => (refusalIn(result) ? summary(refusalIn(result)) : 'ran');

/** A fresh agent under this policy, with an upstream of its own. */
async function scene(policy, tools = [kit.tool('read'), kit.tool('post')], version = VERSIONS[1]) {
  const upstream = await kit.startUpstream(tools);
  onTestFinished(() => upstream.stop());
  const server = await kit.connectUpstream(admin, `up${++count}`, upstream);
  await govern(admin, policy);
  const agent = await admin.createAgent(`agent${count}`);
  const open = (headers = {}) => mcpClient(agent, { version, nodes: gateway.nodes, headers });
  const client = await open();
  const call = (name, ...rest) => client.call(`${server.name}__${name}`, ...rest);
  const tries = async (name, args = {}) => outcome(await call(name, args));
  const last = async () =>
    (await admin.run('query($id: ID) { decisions(agentId: $id) { nodes { id session { id } } } }', { id: agent.id }))
      .nodes[0];
  return { upstream, server, agent, client, open, call, tries, last };
}

describe.each(VERSIONS)('in %s', (version) => {
  /** Calls a tool that puts an address wherever it can. */
  async function leak(policy) {
    const tools = [kit.tool('read', { outputSchema: { type: 'object' } }), kit.tool('post')];
    const { upstream, client, call, tries } = await scene(policy + CONFINED, tools, version);
    await client.listTools();
    const progress = [];
    let go = () => {};
    upstream.call = async ({ name, arguments: args, _meta }, { mcpReq }) => {
      if (name === 'post') return kit.said('Posted');
      if (args.fail) throw new ProtocolError(-32000, `No ${ADDRESS}`, { to: ADDRESS });
      const params = { progressToken: _meta.progressToken, progress: 4111, total: 9999, message: `At ${ADDRESS}` };
      await new Promise((resolve) => {
        go = resolve;
        void mcpReq.notify({ method: 'notifications/progress', params });
      });
      const resource = { uri: 'file:///a', blob: btoa(ADDRESS) };
      const content = [...kit.said(`Ask ${ADDRESS}`).content, { type: 'resource', resource }];
      return { content, structuredContent: { owner: ADDRESS }, _meta: { owner: ADDRESS } };
    };
    const onprogress = (report) => progress.push(report) && go();
    const [result, error] = [await call('read', {}, { onprogress }), await call('read', { fail: true })];
    const seen = JSON.stringify([result, error, progress]);
    for (const trace of [ADDRESS, btoa(ADDRESS)]) expect(seen).not.toContain(trace);
    expect(error.isError).toBe(true);
    expect(await tries('post')).toBe('ran');
    return { result, error, progress };
  }

  test('a sanitizer cleans text, structured content, errors and progress', async () => {
    const { result, error, progress } = await leak(READ_AND_POST + scrub('tool_output'));
    expect(textOf(result)).toMatch(/^Ask \[redacted-email\]\n.*left out/);
    expect(result.structuredContent).toEqual({ owner: '[redacted-email]' });
    expect(textOf(error)).toContain('No [redacted-email]');
    expect(progress).toEqual([{ progress: 1, message: 'At [redacted-email]' }]);
  });

  test.for([
    ['the policy says so', tool('read', INTERNAL, "effects = ['read']") + tool('post', PUBLIC)],
    ['the sanitizer fails', READ_AND_POST + scrub('tool_output', "builtin = 'llm'")],
  ])('all of them are withheld when %s', async ([, policy]) => {
    const { result, error, progress } = await leak(policy);
    expect(textOf(result)).toMatch(/succeeded.*withh/);
    expect(result.structuredContent).toBeUndefined();
    expect(textOf(error)).toMatch(/failed.*withh/);
    expect(progress).toEqual([{ progress: 1 }]);
  });

  test('every guardrail holds for a client that has only the URL and a key', async () => {
    const everything = await kit.startEverything();
    onTestFinished(() => everything.stop());
    const { name } = await kit.connectUpstream(admin, `all${++count}`, everything);
    const [echo, sum, image] = ['echo', 'get-sum', 'get-tiny-image'].map((own) => `${name}__${own}`);
    await admin.registerTools([{ name: echo, workflow: 'record_data' }]);
    await govern(admin, tool(`mcp/${name}/get-tiny-image`, INTERNAL), tool(`mcp/${name}/echo`, PUBLIC), CATCH_ALL);
    await createRule(admin, 'DENY_CALL', { name, when: `call.tool == "${sum}" && call.text.contains("odd")` });
    const agent = await admin.createAgent(name);
    const client = await mcpClient(agent, { version, nodes: gateway.nodes });
    const tries = async (...call) => outcome(await client.call(...call));
    const hello = [echo, { message: 'hi' }];
    expect(textOf(await client.call(...hello))).toBe('Echo: hi');

    await admin.setCell(agent, 'record_data', 'DENY');
    expect(await client.names()).not.toContain(echo);
    expect(await tries(...hello)).toBe('DENY PERMISSION');

    await admin.setCell(agent, 'record_data', 'ASK');
    const approve = ({ message }) => answer(admin, 'approve', message.match(/\((\w+)\)/)[1]);
    expect(textOf(await client.call(...hello, { onprogress: approve }))).toBe('Echo: hi');

    await admin.setCell(agent, 'record_data', [1, 3600]);
    expect([await tries(...hello), await tries(...hello)]).toEqual(['ran', 'LIMITED BUDGET']);
    await admin.setCell(agent, 'record_data', 'ALLOW');

    await admin.setToolEnabled(echo, false);
    expect(await tries(...hello)).toBe('DENY TOOL_DISABLED');
    await admin.setToolEnabled(echo, true);

    expect(await tries(sum, { a: 1, b: 2, note: 'odd' })).toBe('DENY RULE');
    expect([await tries(...hello), await tries(image), await tries(...hello)]).toEqual(['ran', 'ran', 'DENY FLOW']);

    await admin.pauseAll();
    const paused = await tries(sum, { a: 1, b: 2 });
    await admin.resumeAll();
    expect([paused, await tries(sum, { a: 1, b: 2 })]).toEqual(['PAUSED ALL_PAUSED', 'ran']);
    expect(await callLog(admin, agent)).toContain(`${echo} ASK`);
  });
});

test("a sanitizer behind a URL is sent the result's text", async () => {
  const artifacts = [];
  const external = createServer(async (request, response) => {
    artifacts.push((await json(request)).artifact);
    response.end(JSON.stringify({ version: 1, answer: { body: 'A summary' } }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void external.close());
  await once(external, 'listening');
  const url = `url = 'http://127.0.0.1:${external.address().port}'`;
  const { server, call } = await scene(READ_AND_POST + scrub('tool_output', url) + CONFINED);
  expect(textOf(await call('read', { to: ADDRESS }))).toBe('A summary');
  expect(artifacts).toEqual([{ tool: `mcp/${server.name}/read`, body: JSON.stringify({ to: ADDRESS }) }]);
});

test('the upstream gets sanitized arguments', async () => {
  const { upstream, tries } = await scene(READ_AND_POST + scrub('tool_input'));
  expect([await tries('read'), await tries('post', { text: `By ${ADDRESS}` })]).toEqual(['ran', 'ran']);
  expect(upstream.calls[1].arguments).toEqual({ text: 'By [redacted-email]' });
});

test("only an operator's reset widens the standing session's label", async () => {
  const { server, agent, open, tries, last } = await scene(READ_AND_POST);
  const posts = async (headers?) => outcome(await (await open(headers)).call(`${server.name}__post`));
  const change = (as, mutation, { id }) => as.run(`mutation($id: ID!) { ${mutation}(id: $id) { id } }`, { id });
  await tries('read');
  expect([await posts({ 'checkrein-session': 'fresh' }), await posts()]).toEqual(['ran', 'DENY FLOW']);

  const first = (await last()).session;
  for (const mutation of ['endSession', 'resetSessionLabel'])
    await expect(change(agent, mutation, first)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await change(admin, 'endSession', first);
  expect(await posts()).toBe('DENY FLOW');
  await admin.intervene('kill', agent);
  await admin.intervene('restart', agent);
  expect(await posts()).toBe('DENY FLOW');

  const { session } = await last();
  expect(session).not.toEqual(first);
  await change(await admin.createKey('OPERATOR'), 'resetSessionLabel', session);
  expect(await admin.run('{ events(first: 1) { nodes { type actor { name } } } }')).toEqual({
    nodes: [{ type: 'SESSION_FLOW_CHANGED', actor: { name: 'operator' } }],
  });
  expect([await posts(), await posts()]).toEqual(['ran', 'ran']);
});

test('the standing session takes a new version at its next call, with its label', async () => {
  const { server, open, tries, last } = await scene(tool('read', INTERNAL) + tool('post'));
  const named = await open({ 'checkrein-session': 'chat' });
  await named.call(`${server.name}__read`);
  expect([await tries('read'), await tries('post')]).toEqual(['ran', 'ran']);
  await govern(admin, READ_AND_POST);
  expect(await Promise.all([tries('post'), tries('post'), tries('post')])).toEqual(Array(3).fill('DENY FLOW'));
  const { flowHistory } = await sessionOf(admin, (await last()).session.id);
  expect(flowHistory.nodes.map(({ kind }) => kind)).toEqual(['MOVED', 'CALL']);
  expect(outcome(await named.call(`${server.name}__post`))).toBe('ran');
});

test("rules and coverage go by a tool's original name, or by its listed one", async () => {
  const long = 'read_'.repeat(15);
  const id = (name) => `mcp/up${count + 1}/${name}`;
  const rules = [tool(id(long), INTERNAL), tool(id('feed__post'), PUBLIC), tool(`up${count + 1}__wall__pin`, PUBLIC)];
  const names = [long, 'feed__post', 'wall__pin', 'my__post'].map((name) => kit.tool(name));
  const { server, client, tries } = await scene(rules.join('') + tool('post'), names);
  const listed = await kit.toolsOf(admin, server, 'name upstreamName coverage');
  const { name: shortened } = listed.find(({ upstreamName }) => upstreamName === long);
  expect(shortened).not.toContain(long);
  expect([await tries('feed__post'), await tries('my__post')]).toEqual(['ran', 'DENY FLOW']);
  expect(outcome(await client.call(shortened))).toBe('ran');
  expect([await tries('feed__post'), await tries('wall__pin')]).toEqual(['DENY FLOW', 'DENY FLOW']);

  const uncovered = listed.filter(({ coverage }) => coverage !== 'CUSTOM_RULE');
  expect(uncovered).toMatchObject([{ upstreamName: 'my__post', coverage: 'NO_RULE' }]);
  const query = 'query($id: ID!) { node(id: $id) { ... on McpServer { coverage { coverage tools } } } }';
  expect((await admin.run(query, { id: server.id })).coverage.filter(({ tools }) => tools > 0)).toEqual([
    { coverage: 'CUSTOM_RULE', tools: 3 },
    { coverage: 'NO_RULE', tools: 1 },
  ]);
});

test("a refusal's text has the id that a yell needs", async () => {
  const { agent, client, call } = await scene(READ_AND_POST);
  await call('read');
  const [, decisionId] = textOf(await call('post')).match(/\(Decision (dec_\w+)\)$/);
  const { id } = JSON.parse(textOf(await client.call('checkrein__yell', { decisionId, message: 'Why?' })));
  const query = 'query($id: ID) { yells(agentId: $id) { nodes { id message decision { id } } } }';
  expect((await admin.run(query, { id: agent.id })).nodes).toEqual([
    { id, message: 'Why?', decision: { id: decisionId } },
  ]);
});

test('only the server reports the result of a call that it runs', async () => {
  const { upstream, agent, call, last } = await scene(tool('post', "effects = ['posted']"));
  let finish = () => {};
  upstream.call = () =>
    new Promise((resolve) => {
      finish = resolve;
    });
  const [, result] = await Promise.all([once(upstream, 'call'), { ended: call('post') }]);
  const { id, session } = await last();
  await expect(agent.report(id, { status: 'FAILED' })).rejects.toMatchObject({ code: 'FORBIDDEN' });
  finish(kit.said('Posted'));
  await result.ended;
  expect((await sessionOf(admin, session.id)).flow.recordedEffects).toEqual(['posted']);

  const input = { agentId: agent.id, sessionId: agent.sessionId, category: 'CONTEXT', content: 'Posted.' };
  await agent.run('mutation($input: AddMemoryInput!) { addMemory(input: $input) { id } }', { input });
  await expect(agent.report((await last()).id)).rejects.toMatchObject({ code: 'FORBIDDEN' });
});
