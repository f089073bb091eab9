import { and, eq, lte, or, sql } from 'drizzle-orm';
import { type Actor, SYSTEM } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { distinct } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { mirrorTools } from '../tools/mirror.ts';
import type { Listing } from './listing.ts';
import { exposedName } from './names.ts';
import { type McpServer, mcpServers } from './tables.ts';

const MAX_SERVERS = 100;
const CHECK_MS = { UP: 60_000, DOWN: 10_000 };

type Address = Pick<McpServer, 'organizationId' | 'id'>;

export const serverAt = ({ organizationId, id }: Address) =>
  and(eq(mcpServers.organizationId, organizationId), eq(mcpServers.id, id));

export const findServer = async (db: Db, address: Address) =>
  (await db.select().from(mcpServers).where(serverAt(address))).at(0);

export const readServers = (db: Db, addresses: readonly Address[]) =>
  db
    .select()
    .from(mcpServers)
    .where(
      and(
        among(mcpServers.organizationId, distinct(addresses.map(({ organizationId }) => organizationId))),
        among(mcpServers.id, distinct(addresses.map(({ id }) => id))),
      ),
    );

export const logged = ({ name, transport, destination }: McpServer) => ({ name, transport, destination });

export async function addServer(
  tx: Transaction,
  actor: Actor,
  facts: Pick<McpServer, 'id' | 'name' | 'transport' | 'destination' | 'sealed'>,
) {
  const { organizationId, now } = tx;
  const others = await tx.db.select().from(mcpServers).where(eq(mcpServers.organizationId, organizationId));
  if (others.some(({ name }) => name === facts.name)) {
    throw new ApiError('CONFLICT', `There is already an MCP server named ${facts.name}.`, 'name');
  }
  if (others.length >= MAX_SERVERS) {
    throw new ApiError('TOO_LARGE', `An organization can have at most ${MAX_SERVERS} MCP servers.`);
  }
  const server: McpServer = {
    ...facts,
    organizationId,
    revision: 0,
    status: 'CONNECTING',
    problem: null,
    protocolVersion: null,
    checkedAt: null,
    dueAt: now,
    createdAt: now,
  };
  await tx.insert(mcpServers, [server]);
  tx.record({ type: 'MCP_SERVER_ADDED', actor, subjectId: server.id, after: logged(server) });
  return server;
}

export async function removeServer(tx: Transaction, actor: Actor, server: McpServer) {
  await mirrorTools(tx, actor, server.id, new Map());
  await tx.db.delete(mcpServers).where(serverAt(server));
  tx.record({ type: 'MCP_SERVER_REMOVED', actor, subjectId: server.id, before: logged(server) });
}

/** Stores a list, or why there is none. False if the server has changed since `read` was read, and the list may be old. */
export async function recordCheck(tx: Transaction, read: McpServer, found: Listing | string) {
  const server = await findServer(tx.db, read);
  if (server?.revision !== read.revision) return false;
  const status = typeof found === 'string' ? 'DOWN' : 'UP';
  const changes: Partial<McpServer> = { status, checkedAt: tx.now, dueAt: new Date(+tx.now + CHECK_MS[status]) };
  if (typeof found === 'string') changes.problem = found;
  else {
    const listed = new Map(found.tools.map((tool) => [exposedName(server.name, tool.name), tool]));
    if (await mirrorTools(tx, SYSTEM, server.id, listed)) changes.revision = server.revision + 1;
    changes.protocolVersion = found.protocolVersion;
    changes.problem = found.skipped ? `Tools left out as malformed or too large: ${found.skipped}.` : null;
  }
  await tx.db.update(mcpServers).set(changes).where(serverAt(server));
  if (status !== server.status) {
    const after = { name: server.name, problem: changes.problem };
    tx.record({ type: `MCP_SERVER_${status}`, actor: SYSTEM, subjectId: server.id, after });
  }
  return true;
}

/** Leases the servers that are due for a check, among those that this node can reach. */
export const claimDue = (db: Db, programIds: readonly string[]) =>
  db
    .update(mcpServers)
    .set({ dueAt: sql`now() + interval '2 minutes'` })
    .where(
      and(lte(mcpServers.dueAt, sql`now()`), or(eq(mcpServers.transport, 'HTTP'), among(mcpServers.id, programIds))),
    )
    .returning();
