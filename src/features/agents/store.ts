import { and, eq, or, sql } from 'drizzle-orm';
import type { Caller } from '../../auth/caller.ts';
import { ApiError, badInput, notFound } from '../../common/errors.ts';
import { kindOf } from '../../common/ids.ts';
import { distinct, present } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { EVERY_AGENT } from '../../engine/onboarding.ts';
import { type Agent, agents } from './tables.ts';

/** Finds agents by id or handle. An agent's own key finds only that agent. */
export async function findAgents(db: Db, caller: Caller, references: readonly string[]) {
  const ids = references.filter((reference) => kindOf(reference) === 'Agent');
  const handles = references.map((reference) => reference.toLowerCase());
  const rows = await db
    .select()
    .from(agents)
    .where(
      and(
        eq(agents.organizationId, caller.organizationId),
        caller.agentId ? eq(agents.id, caller.agentId) : undefined,
        or(among(agents.id, ids), among(sql`lower(${agents.handle})`, handles)),
      ),
    );
  const found = new Map(rows.flatMap((agent) => [agent.id, agent.handle.toLowerCase()].map((key) => [key, agent])));
  return handles.map((reference) => found.get(reference));
}

export async function requireAgent(db: Db, caller: Caller, reference: string) {
  const [agent] = await findAgents(db, caller, [reference]);
  if (!agent) throw notFound('agent', reference);
  return agent;
}

/** For an optional filter. */
export const optionalAgentId = async (db: Db, caller: Caller, reference: string | null | undefined) =>
  typeof reference === 'string' ? (await requireAgent(db, caller, reference)).id : undefined;

export async function agentOrSelf(db: Db, caller: Caller, reference: string | null | undefined) {
  const agentId = (await optionalAgentId(db, caller, reference)) ?? caller.agentId;
  if (!agentId) throw badInput('agentId', "is required, unless the key is an agent's own");
  return agentId;
}

export function refuseRetired(agent: Agent) {
  if (agent.status === 'RETIRED') throw new ApiError('CONFLICT', `The agent ${agent.handle} is retired.`);
  return agent;
}

export async function saveAgent(tx: Transaction, id: string, changes: Partial<Agent>) {
  const [agent] = await tx.db
    .update(agents)
    .set(changes)
    .where(and(eq(agents.organizationId, tx.organizationId), eq(agents.id, id)))
    .returning();
  return present(agent);
}

const MAX_AUDIENCE = 1000;

/** Whom something applies to: agent ids in order, or "*" alone. */
export async function resolveAudience(db: Db, caller: Caller, references: readonly string[]) {
  if (references.length === 0) throw badInput('appliesTo', 'must list agents, or "*" for all');
  if (references.length > MAX_AUDIENCE)
    throw new ApiError('TOO_LARGE', `List at most ${MAX_AUDIENCE} agents.`, 'appliesTo');
  if (references.includes(EVERY_AGENT)) return [EVERY_AGENT];
  const ids = (await findAgents(db, caller, references)).map((agent, i) => {
    if (!agent) throw notFound('agent', references[i] ?? '');
    return agent.id;
  });
  return distinct(ids).sort();
}

/** An agent is not told who else is listed. */
export const audienceShownTo = ({ agentId }: Caller, appliesTo: readonly string[]) =>
  appliesTo.filter((id) => !agentId || id === agentId || id === EVERY_AGENT);
