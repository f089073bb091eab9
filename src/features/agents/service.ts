import { gt } from 'drizzle-orm';
import { z } from 'zod';
import { authorize, type Caller } from '../../auth/caller.ts';
import { differences } from '../../common/differences.ts';
import { ApiError } from '../../common/errors.ts';
import { kindOf, newId } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import { HANDLE } from '../../common/names.ts';
import { displayName, futureDate, type Maybe, optional, remark, validate } from '../../common/validate.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { Tier } from '../../engine/grid.ts';
import type { AgentStatus } from '../../engine/types.ts';
import { agentsUnder } from '../../service/agents.ts';
import { batched } from '../../service/batched.ts';
import { change } from '../../service/change.ts';
import { containing, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { windUp } from '../interventions/store.ts';
import { issueKey } from '../keys/store.ts';
import { emptyRow, GRID, tierEdits } from '../permissions/entries.ts';
import { readWorkflows } from '../permissions/read.ts';
import { editGrid, gridHistory } from '../permissions/store.ts';
import { findAgents, refuseRetired, requireAgent, saveAgent } from './store.ts';
import { type Agent, agents } from './tables.ts';

export const agentRows = agentsUnder('agents:read', true);

const handle = z
  .string()
  .regex(HANDLE, 'must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit')
  .refine((value) => kindOf(value.toLowerCase()) !== 'Agent', 'must not start like an id');

async function claimHandle(tx: Transaction, caller: Caller, wanted: string, claimant?: string) {
  const [holder] = await findAgents(tx.db, caller, [wanted]);
  if (holder && holder.id !== claimant) {
    throw new ApiError('CONFLICT', `The handle ${holder.handle} is taken.`, 'handle');
  }
}

export const findAgent = batched(async (ctx, references: readonly string[]) => {
  agentRows.visible(ctx);
  return findAgents(ctx.db, ctx.caller, references);
});

export function listAgents(
  ctx: Context,
  args: PageArgs & { status?: Maybe<AgentStatus>; search?: Maybe<string>; onTrial?: Maybe<boolean> },
) {
  return agentRows.page(
    ctx,
    args,
    matching(agents.status, args.status),
    containing(args.search, agents.handle, agents.name),
    whether(args.onTrial, gt(agents.trialUntil, new Date())),
  );
}

export function createAgent(ctx: Context, input: { handle: string; name?: Maybe<string>; tier?: Maybe<Tier> }) {
  const { caller } = ctx;
  const { actor, organizationId } = caller;
  return change(ctx, 'agents:update', async (tx) => {
    const { tier } = input;
    if (tier) authorize(caller, 'permissions:update');
    const given = validate(z.object({ handle, name: optional(displayName) }), input);
    await claimHandle(tx, caller, given.handle);

    const id = newId('Agent');
    const names = { handle: given.handle, name: given.name ?? given.handle };
    tx.record({ type: 'AGENT_CREATED', actor, subjectId: id, agentId: id, after: names });
    const version = tier
      ? await editGrid(tx, actor, tierEdits(id, emptyRow(), tier, (await readWorkflows(tx)).keys()))
      : present(await gridHistory.latest(tx, GRID));
    const agent: Agent = {
      ...names,
      organizationId,
      id,
      status: 'ACTIVE',
      interventionId: null,
      trialUntil: null,
      firstGridVersion: version.number,
      createdAt: tx.now,
    };
    tx.append(agents, agent);
    return { agent, key: issueKey(tx, actor, { name: agent.handle, role: 'AGENT', agentId: id }) };
  });
}

async function amend(
  tx: Transaction,
  { actor }: Caller,
  agent: Agent,
  given: Parameters<typeof differences<Agent>>[1],
) {
  const changes = differences(agent, given);
  if (!changes) return agent;
  tx.record({ type: 'AGENT_UPDATED', actor, subjectId: agent.id, agentId: agent.id, ...changes });
  return saveAgent(tx, agent.id, changes.after);
}

export function updateAgent(ctx: Context, agentId: string, input: unknown) {
  return change(ctx, 'agents:update', async (tx) => {
    const given = validate(z.object({ handle: optional(handle), name: optional(displayName) }), input);
    const agent = await requireAgent(tx.db, ctx.caller, agentId);
    if (given.handle) await claimHandle(tx, ctx.caller, given.handle, agent.id);
    return amend(tx, ctx.caller, agent, given);
  });
}

export function setAgentTrial(ctx: Context, agentId: string, until: Maybe<Date>) {
  return change(ctx, 'permissions:update', async (tx) => {
    const trialUntil = validate(futureDate.nullish(), until, 'until') ?? null;
    return amend(tx, ctx.caller, refuseRetired(await requireAgent(tx.db, ctx.caller, agentId)), { trialUntil });
  });
}

export async function retireAgent(ctx: Context, agentId: string, why: Maybe<string>) {
  const reason = await remark(why, 'reason');
  return change(ctx, 'agents:update', async (tx) => {
    const agent = await requireAgent(tx.db, ctx.caller, agentId);
    if (agent.status === 'RETIRED') return agent;
    const { id, status } = agent;
    const after = { status: 'RETIRED', reason };
    tx.record({
      type: 'AGENT_RETIRED',
      actor: ctx.caller.actor,
      subjectId: id,
      agentId: id,
      before: { status },
      after,
    });
    await windUp(tx, ctx.caller.actor, id);
    return saveAgent(tx, id, { status: 'RETIRED', trialUntil: null });
  });
}
