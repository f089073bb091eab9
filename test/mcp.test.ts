import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, vi } from 'vitest';
import { answer } from './kit/approvals.ts';
import { callLog, connect, mcpClient, refusalIn, textOf, VERSIONS } from './kit/gateway.ts';
import { BUILD, checkrein, NODES, parallel, refusal, summary, tally, test } from './kit/index.ts';
import { createPolicy } from './kit/policies.ts';

const OWN = ['policies', 'acknowledge', 'remember', 'recall', 'budgets', 'yell'].map((name) => `checkrein__${name}`);
const [POLICIES, ACKNOWLEDGE, REMEMBER, RECALL, BUDGETS, YELL] = OWN;
const PATIENCE = { timeout: 10_000 };

const json = (result) => JSON.parse(textOf(result));
const sessions = async (admin) =>
  (await admin.run('{ decisions { nodes { session { id standing externalId } } } }')).nodes
    .map(({ session }) => session)
    .reverse();

/** Sends a call that is held, and waits for its first progress. */
async function held(client, tool, args = {}) {
  const onprogress = vi.fn();
  const result = client.call(tool, args, { onprogress });
  await vi.waitFor(() => expect(onprogress).toHaveBeenCalled(), PATIENCE);
  return { result, approvalId: onprogress.mock.calls[0][0].message.match(/\((\w+)\)/)[1] };
}

describe.each(VERSIONS)('in %s', (version) => {
  const open = (agent, more = {}) => mcpClient(agent, { version, nodes: NODES, ...more });

  test('an agent is onboarded through MCP alone', async ({ admin, agent }) => {
    await admin.registerTools([{ name: BUDGETS, workflow: 'record_data' }]);
    await admin.setCell(agent, 'record_data', [2, 60]);
    await createPolicy(admin, 'Care', 'Ask before you delete.');
    const client = await open(agent);
    expect(client.getNegotiatedProtocolVersion()).toBe(version);
    expect(await client.names()).toEqual(OWN);
    expect(textOf(await client.call(BUDGETS))).toContain(`Use ${POLICIES}, then ${ACKNOWLEDGE}.`);

    const { policies } = json(await client.call(POLICIES));
    expect(policies).toMatchObject([{ name: 'Care', content: 'Ask before you delete.', awaitsAcknowledgement: true }]);
    const done = await client.call(ACKNOWLEDGE, { versionIds: [policies[0].versionId] });
    expect(json(done)).toEqual({ onboarding: 'COMPLETED', stillPending: [] });
    expect(json(await client.call(POLICIES)).policies[0].awaitsAcknowledgement).toBe(false);
    expect(json(await client.call(BUDGETS)).budgets).toMatchObject([{ workflow: 'record_data', remaining: 1 }]);
  });

  test('the list follows the grid, and a listening client hears of it', async ({ admin, agent }) => {
    const onChanged = vi.fn();
    const client = await open(agent, { listChanged: { tools: { onChanged, debounceMs: 0 } } });
    const heard = () => onChanged.mock.lastCall?.[1]?.map(({ name }) => name);
    await admin.setToolEnabled(RECALL, false);
    await expect.poll(heard, PATIENCE).toEqual([POLICIES, ACKNOWLEDGE, REMEMBER, BUDGETS, YELL]);
    await admin.setToolEnabled(REMEMBER, false, agent);
    await admin.registerTools([{ name: BUDGETS, workflow: 'record_data' }]);
    await admin.setCell(agent, 'record_data', 'DENY');
    await expect.poll(heard, PATIENCE).toEqual([POLICIES, ACKNOWLEDGE, YELL]);

    const refusals = [await client.call(RECALL), await client.call(BUDGETS), await client.call('made_up')];
    expect(refusals.map(refusalIn).map(summary)).toEqual([
      'DENY TOOL_DISABLED',
      'DENY PERMISSION',
      'DENY UNKNOWN_TOOL',
    ]);
    expect(await callLog(admin, agent)).toEqual([`${RECALL} DENY`, `${BUDGETS} DENY`, 'made_up DENY']);
    await admin.pauseAll();
    expect(await client.names()).toEqual([POLICIES, ACKNOWLEDGE, YELL]);
  });

  test('a held call turns pending, and its retry joins the approval and runs once', async ({ admin, agent }) => {
    await admin.setCell(agent, 'run_assistant', 'ASK');
    const hasty = await open(agent, { headers: { 'checkrein-wait': '1' } });
    const pending = await hasty.call(REMEMBER, { content: 'Tea' });
    expect(textOf(pending)).toContain('pending');

    const { result, approvalId } = await held(await open(agent), REMEMBER, { content: 'Tea' });
    expect(approvalId).toBe(refusalIn(pending).approvalId);
    await answer(admin, 'approve', approvalId);
    expect(json(await result)).toMatchObject({ content: 'Tea' });
    expect(await callLog(admin, agent)).toEqual(['ASK', 'ASK', 'ALLOW SUCCEEDED'].map((end) => `${REMEMBER} ${end}`));
  });

  test('checkrein mcp bridges stdio', async ({ admin, agent }) => {
    const env = { CHECKREIN_URL: NODES[1], CHECKREIN_KEY: agent.key };
    const args = [join(BUILD, 'cli/main.cjs'), 'mcp', '--session', 'desk'];
    const onChanged = vi.fn();
    const transport = new StdioClientTransport({ command: process.execPath, args, env });
    const client = await connect(transport, version, { listChanged: { tools: { onChanged, debounceMs: 0 } } });
    expect(json(await client.call(RECALL))).toEqual({ memories: [] });
    expect(await sessions(admin)).toMatchObject([{ externalId: 'desk' }]);
    await admin.setToolEnabled(RECALL, false);
    await expect.poll(() => onChanged.mock.lastCall?.[1], PATIENCE).toHaveLength(OWN.length - 1);
    await admin.run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', { id: agent.keyId });
    await expect(client.names()).rejects.toThrow('revoked');
  });
});

test('a write to memory is decided once', async ({ admin, agent }) => {
  const client = await mcpClient(agent);
  const { id } = json(await client.call(REMEMBER, { content: 'Likes tea' }));
  await client.call(REMEMBER, { action: 'update', id, content: 'Likes coffee' });
  expect(json(await client.call(RECALL, { search: 'coffee' })).memories).toMatchObject([{ id, source: 'AGENT' }]);
  expect(textOf(await client.call(REMEMBER, { action: 'delete' }))).toContain('id: is required');
  await client.call(REMEMBER, { action: 'delete', id });
  expect(json(await client.call(RECALL)).memories).toEqual([]);
  expect(tally(await callLog(admin, agent))).toEqual({
    [`${REMEMBER} ALLOW SUCCEEDED`]: 3,
    [`${REMEMBER} ALLOW FAILED`]: 1,
    [`${RECALL} ALLOW SUCCEEDED`]: 2,
  });
});

test('a rejection or a pause ends the wait of a held call', async ({ admin, agent }) => {
  await admin.setCell(agent, 'run_assistant', 'ASK');
  const client = await mcpClient(agent.on(NODES[1]));
  const [first, second] = [await held(client, RECALL), await held(client, BUDGETS)];
  await answer(admin, 'reject', first.approvalId, 'Not today');
  expect(textOf(await first.result)).toContain('Not today');
  await admin.intervene('pause', agent, 'Lunch');
  expect(textOf(await second.result)).toMatch(/paused \(Lunch\).*has not run/);
});

test('two calls that wait for one approval run once', async ({ admin, agent }) => {
  await admin.setCell(agent, 'run_assistant', 'ASK');
  const client = await mcpClient(agent, { nodes: NODES, headers: { 'checkrein-wait': '3' } });
  const calls = await parallel(2, () => held(client, REMEMBER, { content: 'Once' }));
  await answer(admin, 'approve', calls[0].approvalId);
  const results = await Promise.all(calls.map(({ result }) => result));
  expect(results.map((result) => refusalIn(result)?.outcome ?? 'ran').sort()).toEqual(['ASK', 'ran']);
});

test('a key has one standing session, and a header names another', async ({ admin, agent }) => {
  const call = async (node, headers = {}) => (await mcpClient(agent.on(NODES[node]), { headers })).call(BUDGETS);
  await parallel(2, (node) => call(node));
  await call(0, { 'checkrein-session': 'chat' });
  await admin.intervene('kill', agent);
  expect(summary(refusalIn(await call(1)))).toBe('DENY AGENT_KILLED');
  await admin.intervene('restart', agent);
  expect(summary(refusalIn(await call(1, { 'checkrein-session': 'chat' })))).toBe('DENY SESSION_ENDED');
  expect((await call(1)).isError).toBeUndefined();

  const [first, second, named, killed, , restarted] = await sessions(admin);
  expect(first.standing).toBe(true);
  expect([second, killed]).toEqual([first, first]);
  expect(named).toMatchObject({ standing: false, externalId: 'chat' });
  expect(restarted.standing).toBe(true);
  expect(restarted.id).not.toBe(first.id);
});

test('callTool runs a served tool, and no other', async ({ admin, agent }) => {
  const query = 'mutation($input: CallToolInput!) { callTool(input: $input) { decision { outcome } result } }';
  const call = (tool, more = {}) => agent.run(query, { input: { tool, ...more } });
  expect(json((await call(RECALL)).result)).toEqual({ memories: [] });
  expect(textOf((await call('search')).result)).toContain('No such tool is served');
  expect(await callLog(admin, agent)).toEqual([`${RECALL} ALLOW SUCCEEDED`, 'search ALLOW FAILED']);
  expect(await refusal(call(RECALL, { waitSeconds: 601 }))).toMatchObject({ field: 'waitSeconds' });
  expect(await refusal(call(RECALL, { arguments: [1] }))).toMatchObject({ field: 'arguments' });
});

test('/mcp refuses what it should', async ({ admin, agent }) => {
  const ping = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
  const post = (headers, body = ping) =>
    fetch(`${agent.url}/mcp`, {
      method: 'POST',
      headers: { ...agent.headers, accept: 'application/json, text/event-stream', ...headers },
      body,
    });
  const statuses = await Promise.all([
    post({}),
    post({ authorization: '' }),
    post(admin.headers),
    post({ origin: 'https://elsewhere.example' }),
    post({ origin: agent.url }),
    post({}, ping.padEnd(4 * 2 ** 20)),
    post({}, ping.padEnd(4 * 2 ** 20 + 1)),
    post({}, `[${ping}]`),
    post({}, '{'),
    post({ 'checkrein-wait': 'long' }),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([200, 401, 403, 403, 403, 200, 413, 400, 400, 400]);

  const deep = `${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`;
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${RECALL}","arguments":${deep}}}`;
  expect(await (await post({}, body)).text()).toContain('at most 64 levels');
});

test("checkrein mcp needs an agent's key", async () => {
  expect(await checkrein(['mcp']).exited).toMatchObject({ code: 1, stderr: expect.stringContaining('CHECKREIN_KEY') });
});
