import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { endpointOf } from '../../client/request.ts';
import { type Hook, isObject, parseObject, type ToolInput } from './protocol.ts';
import { attempt } from './session.ts';

/** Where Claude Code keeps the MCP servers of the scopes `user` and `local`. */
export const serversFile = () => join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json');

const at = (value: unknown, ...path: string[]) =>
  path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);

/**
 * Whether the gateway is going to decide this call. A name proves nothing, so Claude Code must say where the server
 * is configured, and that entry must lead to /mcp. A project's own .mcp.json does not count: anybody can ship one.
 */
export function throughGateway({ url }: Hook, { mcp_server, cwd = process.cwd() }: ToolInput) {
  const { name, source } = mcp_server ?? {};
  if (typeof name !== 'string' || (source !== 'user' && source !== 'local')) return false;
  const config = attempt(() => parseObject(readFileSync(serversFile(), 'utf8')));
  const scope = source === 'user' ? config : at(config, 'projects', process.env.CLAUDE_PROJECT_DIR ?? cwd);
  const entry = at(scope, 'mcpServers', name);
  return at(entry, 'type') === 'http' && at(entry, 'url') === new URL('mcp', endpointOf(url)).href;
}
