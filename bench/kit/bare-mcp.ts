// An MCP server with one tool. Given another server's URL, it is a pass-through proxy to that one instead.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';

const [target] = process.argv.slice(2);
const info = { name: 'bare', version: '1' };
const client = target && new Client(info, { versionNegotiation: { mode: 'auto' } });
if (client) await client.connect(new StreamableHTTPClientTransport(new URL(target)));

const handler = createMcpHandler(() => {
  const server = new Server(info, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: [{ name: 'echo', inputSchema: { type: 'object' } }] }));
  server.setRequestHandler('tools/call', ({ params: { name, arguments: args } }, { mcpReq: { signal } }) =>
    client
      ? client.request({ method: 'tools/call', params: { name, arguments: args } }, { signal })
      : { content: [{ type: 'text', text: args.message }] },
  );
  return server;
});

// The body is read as Checkrein reads it, which is quicker than leaving it to the SDK.
const http = createServer(async (request, response) => {
  const parsedBody = request.method === 'POST' ? await json(request) : undefined;
  await toNodeHandler({ fetch: (web) => handler.fetch(web, { parsedBody }) })(request, response, {});
}).listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${http.address().port}/mcp`));
process.on('disconnect', () => process.exit());
