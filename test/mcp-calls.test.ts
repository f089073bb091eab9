import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ProtocolError } from '@modelcontextprotocol/server';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { answer } from './kit/approvals.ts';
import { callLog, connect, mcpClient, refusalIn, textOf, VERSIONS } from './kit/gateway.ts';
import { POSTGRES, parallel, summary } from './kit/index.ts';
import { DECISION } from './kit/organization.ts';
import { proxyTo } from './kit/proxy.ts';
import { createRule } from './kit/rules.ts';
import * as kit from './kit/upstream.ts';

const PATIENCE = { timeout: 15_000 };
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'checkrein-files-')));
let gateway: Awaited<ReturnType<typeof kit.startGateway>>;
let everything: Awaited<ReturnType<typeof kit.startEverything>>;
let admin: typeof gateway.admin;
let count = 0;

beforeAll(async () => {
  const file = join(folder, 'servers.json');
  writeFileSync(file, JSON.stringify({ mcpServers: { files: kit.filesystemProgram(folder) } }));
  [gateway, everything] = await Promise.all([kit.startGateway({ CHECKREIN_MCP_FILE: file }), kit.startEverything()]);
  admin = gateway.admin;
  await kit.connectUpstream(admin, 'everything', everything);
  await kit.adoptTools(admin, await kit.serverNamed(admin, 'files'));
  await admin.registerTools([{ name: 'files__write_file', workflow: 'record_data' }]);
}, 60_000);

afterAll(async () => {
  await Promise.all([gateway?.remove(), everything?.stop()]);
  rmSync(folder, { recursive: true });
});

const newAgent = () => admin.createAgent(`agent${++count}`);

/** A fresh agent, and an upstream with the tool `name`, which never answers unless `call` is replaced. */
async function scene() {
  const upstream = await kit.startUpstream([kit.tool('work')]);
  onTestFinished(() => upstream.stop());
  upstream.call = () => new Promise(() => {});
  const server = await kit.connectUpstream(admin, `up${++count}`, upstream);
  const name = `${server.name}__work`;
  /** Resolves once the upstream is at work. */
  async function start(client, options = {}) {
    const called = once(upstream, 'call');
    const result = client.call(name, {}, options);
    const [, { mcpReq }] = await called;
    return { result, cancelled: once(mcpReq.signal, 'abort') };
  }
  return { upstream, name, start, agent: await newAgent() };
}

async function confirmed({ id }, agent) {
  const query =
    'query($id: ID!) { node(id: $id) { ... on Intervention { receipts(confirmed: true, first: 100) { nodes { agent { id } } } } } }';
  return (await admin.run(query, { id })).receipts.nodes.some((receipt) => receipt.agent.id === agent.id);
}

describe.each(VERSIONS)('in %s, on alternating nodes', (version) => {
  const open = (agent, more = {}) => mcpClient(agent, { version, nodes: gateway.nodes, ...more });

  test("server-everything's results and progress pass unchanged", async () => {
    const client = await open(await newAgent());
    const direct = await connect(new StreamableHTTPClientTransport(new URL(everything.url)), VERSIONS[0]);
    expect(await client.names()).toEqual(expect.arrayContaining(['everything__echo', 'files__read_text_file']));
    for (const [tool, args] of [
      ['echo', { message: 'Grüße \u0000' }],
      ['get-tiny-image', {}],
      ['get-structured-content', { location: 'Chicago' }],
      ['get-sum', { a: 'one' }],
    ]) {
      const { _meta, ...result } = await client.call(`everything__${tool}`, args);
      expect(result).toEqual(await direct.call(tool, args));
    }
    const heard = [];
    const onprogress = ({ progress, total }) => heard.push(`${progress}/${total}`);
    await client.call('everything__trigger-long-running-operation', { duration: 0.3, steps: 3 }, { onprogress });
    // The client may drop the last, which comes together with the result.
    expect(heard.slice(0, 2)).toEqual(['1/3', '2/3']);
  });

  test('server-filesystem writes only what a person has approved', async () => {
    const client = await open(await newAgent(), { headers: { 'checkrein-wait': '0' } });
    const args = { path: join(folder, `${version}.txt`), content: 'Approved' };
    const { approvalId } = refusalIn(await client.call('files__write_file', args));
    expect(existsSync(args.path)).toBe(false);
    await answer(admin, 'approve', approvalId);
    await client.call('files__write_file', args);
    expect(readFileSync(args.path, 'utf8')).toBe('Approved');
    expect(textOf(await client.call('files__read_text_file', { path: args.path }))).toBe('Approved');
  });

  test("a client's cancellation reaches the upstream", async () => {
    const { agent, name, start } = await scene();
    const [client, other] = [await open(agent), await open(agent)];
    const abort = new AbortController();
    const call = await start(client, { signal: abort.signal });
    // It has the same key and the same request id.
    const bystander = await start(other);
    bystander.result.catch(() => {});
    abort.abort();
    await Promise.all([expect(call.result).rejects.toThrow(), call.cancelled]);
    await expect.poll(() => callLog(admin, agent), PATIENCE).toEqual([`${name} ALLOW UNKNOWN`, `${name} ALLOW`]);
  });

  test("an upstream's error passes unchanged", async () => {
    const { agent, name, upstream } = await scene();
    upstream.call = () => Promise.reject(new ProtocolError(-31999, 'Out of paper', { tray: 2 }));
    const error = { code: -31999, message: 'Out of paper', data: { tray: 2 } };
    await expect((await open(agent)).call(name)).rejects.toMatchObject(error);
    expect(await callLog(admin, agent)).toEqual([`${name} ALLOW FAILED`]);
  });
});

test.for([
  ['pause', (agent) => admin.intervene('pause', agent), 'paused'],
  ['kill', (agent) => admin.intervene('kill', agent), 'killed'],
  ['pause-all', async () => (await admin.pauseAll()).intervention, 'paused'],
  [
    'revocation',
    ({ keyId }) => admin.run(`mutation { revokeApiKey(id: "${keyId}") { id } }`).then(() => {}),
    'revoked',
  ],
])('a %s cancels the calls in flight on every node', async ([, stopping, word]) => {
  const { agent, name, start } = await scene();
  onTestFinished(() => admin.resumeAll());
  const calls = [];
  for (const node of gateway.nodes) calls.push(await start(await mcpClient(agent.on(node))));
  const stop = await stopping(agent);
  for (const { result, cancelled } of calls) {
    expect(textOf(await result)).toContain(word);
    await cancelled;
  }
  expect(await callLog(admin, agent)).toEqual(Array(2).fill(`${name} ALLOW UNKNOWN`));
  if (stop) await expect.poll(() => confirmed(stop, agent), PATIENCE).toBe(true);
});

test('no call outlives a pause that races it, and the next call after a resume runs', async () => {
  const { agent, name, upstream } = await scene();
  const client = await mcpClient(agent, { nodes: gateway.nodes });
  for (let round = 0; round < 5; round++) {
    const calls = parallel(20, () => client.call(name));
    await once(upstream, 'call');
    await admin.intervene('pause', agent);
    for (const result of await calls) expect(textOf(result)).toContain('paused');
    await admin.intervene('resume', agent);
  }
  upstream.call = () => kit.said('Done');
  expect((await parallel(2, () => client.call(name))).map(textOf)).toEqual(['Done', 'Done']);
});

test('a stop is not confirmed while a call outside the gateway has no result', async () => {
  const { agent, name, start } = await scene();
  const outside = await agent.check(name);
  const client = await mcpClient(agent);
  const { result } = await start(client);
  const first = await admin.intervene('pause', agent);
  await result;
  await admin.intervene('resume', agent);
  await client.call('checkrein__budgets');
  await agent.report(outside.id);
  const second = await admin.intervene('pause', agent);
  await expect.poll(() => confirmed(second, agent), PATIENCE).toBe(true);
  expect(await confirmed(first, agent)).toBe(false);
});

test('an unassigned tool is never run, even on trial', async () => {
  const upstream = await kit.startUpstream();
  onTestFinished(() => upstream.stop());
  await kit.addServer(admin, 'fresh', upstream);
  const agent = await newAgent();
  await admin.run('mutation($id: ID!, $until: DateTime) { setAgentTrial(agentId: $id, until: $until) { id } }', {
    id: agent.id,
    until: new Date(Date.now() + 60_000),
  });
  const client = await mcpClient(agent);
  expect(await client.names()).not.toContain('fresh__echo');
  expect(textOf(await client.call('fresh__echo'))).toContain('not assigned');
  expect(await callLog(admin, agent)).toEqual(['fresh__echo ALLOW FAILED']);
  expect(upstream.calls).toEqual([]);
});

test('one table of calls gets the same decisions through HTTP, WebSocket and MCP', async () => {
  const workflows = { read: 'run_assistant', off: 'run_assistant', pay: 'apply_scenario', mail: 'send_communication' };
  const upstream = await kit.startUpstream([...Object.keys(workflows), 'new'].map((name) => kit.tool(name)));
  onTestFinished(() => upstream.stop());
  await kit.addServer(admin, 't', upstream);
  await admin.registerTools(Object.entries(workflows).map(([name, workflow]) => ({ name: `t__${name}`, workflow })));
  await admin.setToolEnabled('t__off', false);
  await admin.setCeilings(['apply_scenario', 'DENY', 'call.arguments.amount > 100']);
  await createRule(admin, 'PAUSE_AGENT', { when: 'call.tool == "t__read" && call.text.contains("secret")' });
  const table = [
    ['t__read', {}, 'ALLOW'],
    ['t__off', {}, 'DENY TOOL_DISABLED'],
    ['t__new', {}, 'DENY UNKNOWN_TOOL'],
    ['t__mail', {}, 'ASK PERMISSION'],
    ['t__pay', { amount: 500 }, 'DENY CEILING'],
    ['t__pay', { amount: 5 }, 'ALLOW'],
    ['t__pay', { amount: 5 }, 'LIMITED BUDGET'],
    ['t__read', { path: 'secret' }, 'PAUSED RULE'],
    ['t__read', {}, 'PAUSED AGENT_PAUSED'],
  ];
  const overSocket = (agent) => {
    const socket = agent.socket();
    const query = `mutation($input: CheckInput!) { check(input: $input) { ${DECISION} } }`;
    return async (tool, args) => {
      const variables = { input: { sessionId: agent.sessionId, tool, arguments: args } };
      return (await socket.iterate({ query, variables }).next()).value.data.check;
    };
  };
  const overMcp = (version) => async (agent) => {
    const client = await mcpClient(agent, { version, nodes: gateway.nodes, headers: { 'checkrein-wait': '0' } });
    return async (tool, args) => refusalIn(await client.call(tool, args)) ?? { outcome: 'ALLOW', reasons: [] };
  };
  for (const transport of [(agent) => agent.check.bind(agent), overSocket, ...VERSIONS.map(overMcp)]) {
    const agent = await newAgent();
    await admin.setCell(agent, 'apply_scenario', [1, 3600]);
    const send = await transport(agent);
    for (const [tool, args, expected] of table) expect(summary(await send(tool, args)), tool).toBe(expected);
  }
  expect(upstream.calls.map(({ name }) => name)).toEqual(['read', 'pay', 'read', 'pay']);
});

describe.runIf(POSTGRES)('a node', () => {
  const anotherNode = (more = {}) => gateway.start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1', ...more });

  test('that cannot read the log cancels its calls', async () => {
    const { agent, start } = await scene();
    const proxy = await proxyTo(gateway.databaseUrl);
    const node = await anotherNode({ DATABASE_URL: proxy.url });
    const { result, cancelled } = await start(await mcpClient(agent.on(node.url)));
    proxy.set('stalled');
    await cancelled;
    proxy.set('open');
    expect(textOf(await result)).toContain('cannot read the log');
    await node.stop();
  });

  test('that shuts down cancels its calls and records them', async () => {
    const { agent, name, start } = await scene();
    const node = await anotherNode();
    const { result } = await start(await mcpClient(agent.on(node.url)));
    expect(await node.stop()).toMatchObject({ code: 0 });
    expect(textOf(await result)).toContain('shutting down');
    expect(await callLog(admin, agent)).toEqual([`${name} ALLOW UNKNOWN`]);
  });
});
