import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { inject } from 'vitest';
import { Admin } from './organization.ts';
import { createInstallation, OWNER_KEY, POSTGRES } from './processes.ts';

const program = (name) => join(import.meta.dirname, `../../node_modules/@modelcontextprotocol/${name}/dist/index.js`);

/** Entries for CHECKREIN_MCP_FILE. */
export const everythingProgram = { command: process.execPath, args: [program('server-everything'), 'stdio'] };
export const filesystemProgram = (folder) => ({
  command: process.execPath,
  args: [program('server-filesystem'), folder],
});

/**
 * Servers whose first organization may reach loopback, which the shared ones may not: two on PostgreSQL, else one.
 * Start them once for a file, give each test's upstream its own name, and `remove()` them after all.
 */
export async function startGateway(settings = {}) {
  const installation = await createInstallation(inject('build'));
  const start = () => installation.start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1', ...settings });
  const servers = await Promise.all(POSTGRES ? [start(), start()] : [start()]).catch(async (error) => {
    await installation.remove();
    throw error;
  });
  const nodes = [servers[0].url, servers.at(-1).url];
  return { ...installation, servers, nodes, admin: new Admin(nodes[0], OWNER_KEY) };
}

/** server-everything has no setting for its address, and does not say which port it got. */
const ON_LOOPBACK = `
  import { Server } from 'node:net';
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), '127.0.0.1', () => process.send(this.address().port));
  };
  process.on('disconnect', () => process.exit());`;

/** The reference server over Streamable HTTP. Give the `port` of a stopped one to restart it. */
export async function startEverything(port = 0) {
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const child = spawn(process.execPath, ['--import', preload, program('server-everything'), 'streamableHttp'], {
    env: { PORT: `${port}` },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const exited = once(child, 'exit');
  const [bound] = await once(child, 'message');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  return { url: `http://127.0.0.1:${bound}/mcp`, port: bound, stop };
}

export const tool = (name, more = {}) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: 'object' },
  ...more,
});

export const said = (text) => ({ content: [{ type: 'text', text }] });

/**
 * An upstream in this process, which speaks 2026-07-28, or with `legacy` only 2025-11-25 with sessions.
 * Assign `tools`, `list(cursor)`, `call(params, ctx)` or `intercept(request, response)` at any time.
 * It keeps `calls` and `headers`, and emits "call" with each call's params and context.
 */
export async function startUpstream(tools = [tool('echo')], { legacy = false } = {}) {
  const sessions = new Map();
  function build() {
    const server = new Server({ name: 'scripted', version: '1' }, { capabilities: { tools: { listChanged: true } } });
    server.setRequestHandler('tools/list', ({ params }) => upstream.list(params?.cursor));
    server.setRequestHandler('tools/call', ({ params }, ctx) => {
      upstream.calls.push(params);
      upstream.emit('call', params, ctx);
      return upstream.call(params, ctx);
    });
    return server;
  }
  async function serveSession(request, response) {
    const id = request.headers['mcp-session-id'];
    if (id) return sessions.get(id)?.transport.handleRequest(request, response) ?? response.writeHead(404).end();
    const server = build();
    const onsessioninitialized = (id) => void sessions.set(id, server);
    await server.connect(
      new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized }),
    );
    return server.transport.handleRequest(request, response);
  }
  const modern = createMcpHandler(build);
  const serve = legacy ? serveSession : toNodeHandler(modern);
  const http = createServer((request, response) => {
    upstream.headers.push(request.headers);
    if (!upstream.intercept(request, response)) serve(request, response);
  });
  const listen = (port) => once(http.listen(port, '127.0.0.1'), 'listening');
  await listen(0);
  const { port } = http.address();

  const upstream = Object.assign(new EventEmitter(), {
    url: `http://127.0.0.1:${port}/mcp`,
    tools,
    calls: [],
    headers: [],
    list: (_cursor) => ({ tools: upstream.tools }),
    call: (params, _ctx) => said(JSON.stringify(params.arguments ?? {})),
    /** Returns true if it has answered. */
    intercept: (_request, _response) => false,

    /** Replaces the tools, and tells those who listen. */
    async announce(changed) {
      upstream.tools = changed;
      if (!legacy) return modern.notify.toolsChanged();
      await Promise.allSettled([...sessions.values()].map((server) => server.sendToolListChanged()));
    },
    forgetSessions: () => sessions.clear(),
    async stop() {
      const closed = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      sessions.clear();
      await closed;
    },
    restart: () => listen(port),
  });
  return upstream;
}

export const SERVER = 'id name transport destination status problem protocolVersion';

export const addServer = (admin, name, { url }, more = {}) =>
  admin.run(`mutation($input: AddMcpServerInput!) { addMcpServer(input: $input) { ${SERVER} } }`, {
    input: { name, url, ...more },
  });

export const refreshServer = (admin, { id }) =>
  admin.run(`mutation($id: ID!) { refreshMcpServer(id: $id) { ${SERVER} } }`, { id });

/** A server by its name, once its tools have been read. For those of CHECKREIN_MCP_FILE. */
export async function serverNamed(admin, name) {
  const { nodes } = await admin.run('{ mcpServers(first: 100) { nodes { id name } } }');
  return refreshServer(
    admin,
    nodes.find((server) => server.name === name),
  );
}

export async function toolsOf(admin, { id }, fields = 'name') {
  const query = `query($id: ID) { tools(serverId: $id, first: 100) { nodes { ${fields} } } }`;
  return (await admin.run(query, { id })).nodes;
}

/** Puts all of a server's tools in one workflow. */
export async function adoptTools(admin, server, workflow = 'run_assistant') {
  return admin.registerTools((await toolsOf(admin, server)).map(({ name }) => ({ name, workflow })));
}

/** Adds an upstream and adopts its tools. */
export async function connectUpstream(admin, name, upstream, workflow = 'run_assistant') {
  const server = await addServer(admin, name, upstream);
  await adoptTools(admin, server, workflow);
  return server;
}
