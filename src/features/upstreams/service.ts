import { authorize } from '../../auth/caller.ts';
import { ApiError, badInput, notFound } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { type Maybe, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { readEndpoint } from './endpoint.ts';
import type { Endpoint } from './http.ts';
import { serverName } from './names.ts';
import { addServer, findServer, logged, removeServer, serverAt } from './store.ts';
import { type McpServer, mcpServers } from './tables.ts';

const SCOPE = 'mcpServers:update';

export const serverRows = collection<McpServer>({
  noun: 'MCP server',
  table: mcpServers,
  scope: 'mcpServers:read',
  orderBy: 'name',
});

interface EndpointInput {
  allowDown?: Maybe<boolean>;
}

/** For a change that must reach the upstream before it takes the lock. */
async function serverToChange({ db, caller }: Context, id: string) {
  authorize(caller, SCOPE);
  const server = await findServer(db, { organizationId: caller.organizationId, id });
  if (!server) throw notFound('MCP server', id);
  return server;
}

/** Tries the endpoint, and gives it as it is stored. */
async function admitEndpoint(ctx: Context, id: string, input: EndpointInput, old?: Endpoint) {
  const { organizationId } = ctx.caller;
  const endpoint = readEndpoint(ctx.outbound.for(organizationId), input, old);
  const sealed = ctx.vault.seal(organizationId, id, JSON.stringify(endpoint));
  const problem = !input.allowDown && (await ctx.upstreams.probe(organizationId, endpoint));
  if (problem) throw badInput('url', `Cannot read this server's tools. ${problem}`);
  return { sealed, destination: new URL(endpoint.url).origin };
}

async function checked(ctx: Context, server: McpServer) {
  await ctx.upstreams.check(server);
  return (await findServer(ctx.db, server)) ?? server;
}

const fromFile = ({ name }: McpServer) =>
  new ApiError('CONFLICT', `${name} comes from CHECKREIN_MCP_FILE, which only the server's operator can change.`);

export async function addMcpServer(ctx: Context, input: EndpointInput & { name: string }) {
  authorize(ctx.caller, SCOPE);
  const id = newId('McpServer');
  const name = validate(serverName, input.name, 'name');
  const facts = { id, name, transport: 'HTTP', ...(await admitEndpoint(ctx, id, input)) } as const;
  return checked(ctx, await change(ctx, SCOPE, (tx) => addServer(tx, ctx.caller.actor, facts)));
}

export async function updateMcpServer(
  ctx: Context,
  id: string,
  input: EndpointInput & { url?: Maybe<string>; bearerToken?: Maybe<string>; headers?: Maybe<unknown> },
) {
  const server = await serverToChange(ctx, id);
  if (!server.sealed) throw fromFile(server);
  // Given in full, it replaces even what can no longer be decrypted.
  const whole = input.url && (input.bearerToken || input.headers);
  const kept = whole ? undefined : JSON.parse(ctx.vault.open(server.organizationId, id, server.sealed));
  const stored = await admitEndpoint(ctx, id, input, kept);
  const updated = await change(ctx, SCOPE, async (tx) => {
    const old = await serverRows.getIn(tx, id);
    if (old.sealed !== server.sealed) throw new ApiError('CONFLICT', `${old.name} was changed meanwhile. Try again.`);
    const changes = { ...stored, revision: old.revision + 1 };
    await tx.db.update(mcpServers).set(changes).where(serverAt(old));
    const fresh = { ...old, ...changes };
    const { actor } = ctx.caller;
    tx.record({ type: 'MCP_SERVER_UPDATED', actor, subjectId: id, before: logged(old), after: logged(fresh) });
    return fresh;
  });
  return checked(ctx, updated);
}

export const removeMcpServer = (ctx: Context, id: string) =>
  change(ctx, SCOPE, async (tx) => {
    const server = await serverRows.getIn(tx, id);
    if (ctx.upstreams.isInFile(server)) throw fromFile(server);
    await removeServer(tx, ctx.caller.actor, server);
    return id;
  });

export const refreshMcpServer = async (ctx: Context, id: string) => checked(ctx, await serverToChange(ctx, id));
