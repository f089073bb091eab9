import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Pool } from 'undici';
import { Admin } from '../test/kit/organization.ts';
import { OWNER_KEY } from '../test/kit/processes.ts';
import { load } from './kit/load.ts';
import { interleave, median, table } from './kit/report.ts';

const VERSION = '2026-07-28';
const PROXY = 'A bare proxy';
const META = {
  'io.modelcontextprotocol/protocolVersion': VERSION,
  'io.modelcontextprotocol/clientCapabilities': {},
};

async function bare(...args: string[]) {
  const child = fork(new URL('kit/bare-mcp.ts', import.meta.url), args);
  const [url] = await once(child, 'message');
  return { url, stop: () => child.kill() };
}

/** `load` takes only answers that hold the word "outcome", so that is what the tool is asked to echo. */
function caller(url: string, name: string, key = '') {
  const headers = {
    authorization: `Bearer ${key}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-protocol-version': VERSION,
    'mcp-method': 'tools/call',
    'mcp-name': name,
  };
  const params = { name, arguments: { message: 'outcome' }, _meta: META };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  const pool = new Pool(new URL(url).origin, { connections: 1 });
  return {
    async send(answered) {
      const text = await (await pool.request({ path: '/mcp', method: 'POST', headers, body })).body.text();
      assert(!text.includes('isError'), text);
      answered(text);
    },
    close: () => void pool.close(),
  };
}

export async function run(_url: string, installation, first) {
  await first.stop();
  const { url } = await installation.start({ CHECKREIN_LOG_LEVEL: 'warn', CHECKREIN_ALLOW_HOSTS: '127.0.0.1' });
  const upstream = await bare();
  const proxy = await bare(upstream.url);
  const admin = new Admin(url, OWNER_KEY);
  const add = 'mutation($input: AddMcpServerInput!) { addMcpServer(input: $input) { id } }';
  await admin.run(add, { input: { name: 'bare', url: upstream.url } });
  await admin.registerTools([{ name: 'bare__echo', workflow: 'run_assistant' }]);
  const agents = await Promise.all(Array.from({ length: 16 }, (_, i) => admin.createAgent(`agent-${i}`)));

  const rows = [];
  for (const connections of [64, 1]) {
    const results = await interleave({
      'The upstream itself': () => load(connections, async () => caller(upstream.url, 'echo')),
      [PROXY]: () => load(connections, async () => caller(proxy.url, 'echo')),
      Checkrein: () => load(connections, async (i) => caller(url, 'bare__echo', agents[i % agents.length].key)),
    });
    const of = (name, field) => median(results[name].map((result) => result[field]));
    for (const name of Object.keys(results)) {
      rows.push([name, connections, of(name, 'rate'), of(name, 'rate') / of(PROXY, 'rate'), of(name, 'p50')]);
    }
  }
  table('Calls of one MCP tool', ['Through', 'Connections', 'Calls a second', 'To the proxy', 'Median ms'], rows);
  proxy.stop();
  upstream.stop();
}
