import { ApiError } from '../common/errors.ts';
import { distinct, present } from '../common/maps.ts';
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

/** A stopped agent can read, report results and confirm the stop. Every other write of its own starts with this. */
export async function refuseStopped(tx: Transaction, agentId: string) {
  const facts = await readFacts(tx.db, tx.organizationId, [{ agentId }]);
  const stop = whyStopped(facts.pauseAll, present(facts.agents.get(agentId)), facts.workflows);
  if (stop) throw new ApiError(stop.outcome === 'PAUSED' ? 'PAUSED' : 'FORBIDDEN', stop.message);
}
