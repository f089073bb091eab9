import DataLoader from 'dataloader';
import { ApiError } from '../common/errors.ts';
import { distinct, getOrCreate, present } from '../common/maps.ts';
import type { Event } from '../db/tables.ts';
import type { Transaction } from '../db/transaction.ts';
import { whyStopped } from '../engine/gates/stops.ts';
import { readFacts } from '../gate/slices/index.ts';
import { batched } from './batched.ts';
import type { Context } from './context.ts';

/** What the engine needs to answer questions about agents that the caller has already been shown. */
export async function readAgentFacts({ db, caller }: Context, agentIds: readonly string[]) {
  const facts = await readFacts(
    db,
    caller.organizationId,
    distinct(agentIds).map((agentId) => ({ agentId })),
  );
  return agentIds.map((id) => ({ facts, agent: present(facts.agents.get(id)) }));
}

export const agentFacts = batched(readAgentFacts);

export type AgentInFacts = Awaited<ReturnType<typeof agentFacts>>;

const rereads = new WeakMap<Event, DataLoader<string, AgentInFacts>>();

/** All the subscribers that one event sends back to the database go together. */
export function factsAfter(ctx: Context, event: Event, agentId: string) {
  const create = () => new DataLoader((ids: readonly string[]) => readAgentFacts(ctx, ids), { cache: false });
  return getOrCreate(rereads, event, create).load(agentId);
}

/** A stopped agent can read, report results and confirm the stop. Every other write of its own starts with this. */
export async function refuseStopped(tx: Transaction, agentId: string) {
  const facts = await readFacts(tx.db, tx.organizationId, [{ agentId }]);
  const agent = present(facts.agents.get(agentId));
  const stop = whyStopped(facts.pauseAll, agent, facts.workflows);
  if (stop) throw new ApiError(stop.outcome === 'PAUSED' ? 'PAUSED' : 'FORBIDDEN', stop.message);
  return { facts, agent };
}
