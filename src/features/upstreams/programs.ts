import { and, eq } from 'drizzle-orm';
import { SYSTEM } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { distinct } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import { organizations } from '../organizations/tables.ts';
import { fileError, type Program } from './file.ts';
import { addServer, removeServer } from './store.ts';
import { type McpServer, mcpServers } from './tables.ts';

const isStdio = eq(mcpServers.transport, 'STDIO');

/** Makes the stdio servers on record those of the operator's file. */
export async function enrolPrograms(db: Db, ledger: Ledger, programs: readonly Program[]) {
  for (const { name, organizationId } of programs) {
    if (!(await db.$count(organizations, eq(organizations.id, organizationId)))) {
      throw fileError(`mcpServers.${name}.organization: there is no organization ${JSON.stringify(organizationId)}`);
    }
  }
  const former = await db.select().from(mcpServers).where(isStdio);
  const enrolled: { server: McpServer; program: Program }[] = [];
  for (const id of distinct([...programs, ...former].map(({ organizationId }) => organizationId))) {
    const wanted = programs.filter(({ organizationId }) => organizationId === id);
    await ledger.write(id, async (tx) => {
      const known = await tx.db
        .select()
        .from(mcpServers)
        .where(and(eq(mcpServers.organizationId, id), isStdio));
      for (const server of known) {
        if (!wanted.some(({ name }) => name === server.name)) await removeServer(tx, SYSTEM, server);
      }
      for (const program of wanted) {
        const { name } = program;
        const facts = { id: newId('McpServer'), name, transport: 'STDIO', destination: null, sealed: null } as const;
        const server =
          known.find((row) => row.name === name) ??
          (await addServer(tx, SYSTEM, facts).catch((error) => {
            throw error instanceof ApiError ? fileError(`mcpServers.${name}: ${error.message.slice(0, -1)}`) : error;
          }));
        enrolled.push({ server, program });
      }
    });
  }
  return enrolled;
}
