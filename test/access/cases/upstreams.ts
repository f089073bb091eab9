import { addServer } from '../../kit/upstream.ts';
import { ADMINS, type Cases, freshName, READERS } from '../scene.ts';

/** The test server itself, by a name that the address guard refuses, so nothing is sent. */
const url = ({ admin }) => admin.url.replace('127.0.0.1', 'localhost');
const server = async (s) => (await addServer(s.admin, freshName(), { url: url(s) }, { allowDown: true })).id;
const update = (text, scope = 'mcpServers:update') => [ADMINS, scope, async (s) => text(await server(s))];

export default {
  'Node.McpServer': [READERS, 'mcpServers:read', server],
  'Query.mcpServers': [READERS, 'mcpServers:read', (s) => server(s).then(() => 'mcpServers { nodes { id } }')],
  'Mutation.addMcpServer': [
    ADMINS,
    'mcpServers:update',
    (s) => `addMcpServer(input: { name: "${freshName()}", url: "${url(s)}", allowDown: true }) { id }`,
  ],
  'Mutation.updateMcpServer': update(
    (id) => `updateMcpServer(id: "${id}", input: { bearerToken: "new", allowDown: true }) { id }`,
  ),
  'Mutation.refreshMcpServer': update((id) => `refreshMcpServer(id: "${id}") { id }`),
  'Mutation.removeMcpServer': update((id) => `removeMcpServer(id: "${id}")`),
  'Mutation.adoptMcpTools': update((id) => `adoptMcpTools(serverId: "${id}") { id }`, 'permissions:update'),
} satisfies Cases;
