import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';

export const VERSIONS = ['2025-11-25', '2026-07-28'];

/** The official client, connected in one protocol version. */
export async function connect(transport, version = VERSIONS[1], options = {}) {
  const mode = version === VERSIONS[0] ? 'legacy' : { pin: version };
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode }, ...options });
  onTestFinished(() => client.close());
  await client.connect(transport);
  return Object.assign(client, {
    call: (name, args = {}, more = {}) => client.callTool({ name, arguments: args }, more),
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
  });
}

/** As an agent, at /mcp. Its requests go to each of `nodes` in turn. */
export function mcpClient(agent, { version = VERSIONS[1], nodes = [agent.url], headers = {}, ...options } = {}) {
  let turn = 0;
  const transport = new StreamableHTTPClientTransport(new URL('/mcp', nodes[0]), {
    requestInit: { headers: { authorization: `Bearer ${agent.key}`, ...headers } },
    fetch: (_, init) => fetch(new URL('/mcp', nodes[turn++ % nodes.length]), init),
  });
  return connect(transport, version, options);
}

export const textOf = ({ content }) => content[0].text;

/** The decision that a refusal carries. */
export const refusalIn = ({ _meta }) => _meta?.['checkrein/decision'];

/** "tool OUTCOME STATUS" for each decision, oldest first. */
export async function callLog(admin, agent) {
  const query =
    'query($id: ID) { decisions(agentId: $id, first: 100) { nodes { toolName outcome result { status } } } }';
  const { nodes } = await admin.run(query, { id: agent.id });
  return nodes
    .reverse()
    .map(({ toolName, outcome, result }) => `${toolName} ${outcome} ${result?.status ?? ''}`.trim());
}
