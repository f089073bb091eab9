import { and, eq, gt, lte, ne, sql } from 'drizzle-orm';
import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { ApiError, badInput } from '../../../common/errors.ts';
import { sha256 } from '../../../common/hash.ts';
import { newId } from '../../../common/ids.ts';
import { maskText } from '../../../common/secrets.ts';
import { futureDate, type Maybe, optional, text, validate, wholeNumber } from '../../../common/validate.ts';
import { searchable } from '../../../db/search.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { refuseStopped } from '../../../service/facts.ts';
import { runTool } from '../../../service/run-tool.ts';
import { refuseRetired, requireAgent } from '../../agents/store.ts';
import { REMEMBER } from '../../tools/built-in.ts';
import { isExpired, isLive, ofAgent } from '../store.ts';
import { type Importance, type Memory, type MemoryCategory, memories } from '../tables.ts';
import { memoryRows } from './read.ts';

const MAX_MEMORIES = 50_000;
const DEFAULT_CONFIDENCE = 0.8;
const DEFAULT_STALE_SECONDS = 7 * 86_400;
/** What one `decayMemories` leaves of a stale memory's confidence. */
const DECAY_STEP = 0.9;

interface MemoryInput {
  sessionId?: Maybe<string>;
  category?: Maybe<MemoryCategory>;
  importance?: Maybe<Importance>;
  content?: Maybe<string>;
  confidence?: Maybe<number>;
  expiresAt?: Maybe<Date>;
}

const inputSchema = z.object({
  content: optional(text(10_000).regex(/\S/, 'must not be empty')),
  confidence: optional(z.number().min(0, 'must be from 0 to 1').max(1, 'must be from 0 to 1')),
  expiresAt: futureDate.nullish(),
});

/** The columns that the input sets. */
async function columnsOf({ caller }: Context, input: MemoryInput) {
  const { content, confidence, expiresAt } = validate(inputSchema, input);
  if (caller.agentId && input.importance === 'CRITICAL') {
    throw new ApiError('FORBIDDEN', "An agent's own memory cannot be CRITICAL.", 'importance');
  }
  const masked = content && (await maskText(content));
  return {
    ...(masked && { content: masked, searchable: searchable(masked) }),
    ...(input.category && { category: input.category }),
    ...(input.importance && { importance: input.importance }),
    ...(confidence !== undefined && { baseConfidence: Number(confidence.toFixed(6)) }),
    ...(expiresAt !== undefined && { expiresAt }),
  };
}

/** The log cannot forget, so it holds only a hash of what a memory says. */
const logged = ({ content, category, importance, confidence, expiresAt }: Memory) => ({
  category,
  importance,
  confidence,
  expiresAt,
  contentHash: sha256(content),
});

/** An agent's own write is decided like any call. */
function write<T>(
  ctx: Context,
  action: string,
  { sessionId, ...given }: MemoryInput & { id?: string },
  work: (tx: Transaction) => Promise<T>,
) {
  const { agentId } = ctx.caller;
  if (!agentId) return change(ctx, 'memories:update', work);
  if (!sessionId)
    throw badInput('sessionId', "is required of an agent's own key, since its write is decided like any call");
  const call = { sessionId, tool: REMEMBER, arguments: JSON.parse(JSON.stringify({ action, ...given })) };
  return runTool(ctx, call, () =>
    change(ctx, 'agent:act', async (tx) => {
      await refuseStopped(tx, agentId);
      return work(tx);
    }),
  );
}

export async function addMemory(
  ctx: Context,
  { agentId: reference, ...input }: MemoryInput & { agentId: string; category: MemoryCategory; content: string },
) {
  const { caller } = ctx;
  const { actor, organizationId } = caller;
  if (!caller.agentId) authorize(caller, 'memories:update');
  const agent = refuseRetired(await requireAgent(ctx.db, caller, reference));
  const columns = await columnsOf(ctx, input);
  return write(ctx, 'add', input, async (tx) => {
    if ((await tx.db.$count(memories, ofAgent(organizationId, agent.id))) >= MAX_MEMORIES) {
      throw new ApiError('TOO_LARGE', `An agent can have ${MAX_MEMORIES} memories. Prune or delete some.`);
    }
    const id = newId('Memory');
    await tx.db.insert(memories).values({
      organizationId,
      id,
      agentId: agent.id,
      category: input.category,
      importance: 'NORMAL',
      source: caller.agentId ? 'AGENT' : 'ADMINISTRATOR',
      baseConfidence: DEFAULT_CONFIDENCE,
      confirmedAt: tx.now,
      createdAt: tx.now,
      author: actor,
      content: '',
      searchable: '',
      ...columns,
    });
    const memory = await memoryRows.getIn(tx, id);
    tx.record({ type: 'MEMORY_ADDED', actor, subjectId: id, agentId: agent.id, after: logged(memory) });
    return memory;
  });
}

function refuseProtected({ caller }: Context, memory: Memory) {
  if (memory.source === 'POLICY') {
    throw new ApiError('FORBIDDEN', 'This memory is an acknowledged policy, and changes only with the policy.');
  }
  if (caller.agentId && (memory.source !== 'AGENT' || memory.importance === 'CRITICAL')) {
    throw new ApiError('FORBIDDEN', 'An agent can change only the memories that it wrote itself, and no CRITICAL one.');
  }
  return memory;
}

async function rewrite<T>(
  ctx: Context,
  action: string,
  input: MemoryInput & { id: string },
  work: (tx: Transaction, memory: Memory) => Promise<T>,
) {
  // An agent's hopeless write is refused before it is decided and charged.
  if (ctx.caller.agentId) refuseProtected(ctx, await memoryRows.get(ctx, input.id));
  return write(ctx, action, input, async (tx) => work(tx, refuseProtected(ctx, await memoryRows.getIn(tx, input.id))));
}

const byId = ({ organizationId, id }: Memory) => and(eq(memories.organizationId, organizationId), eq(memories.id, id));

/** New text or a new confidence confirms the memory. So does an empty input. */
export async function updateMemory(ctx: Context, id: string, input: MemoryInput) {
  if (!ctx.caller.agentId) authorize(ctx.caller, 'memories:update');
  const columns = await columnsOf(ctx, input);
  const confirms = 'content' in columns || 'baseConfidence' in columns || Object.keys(columns).length === 0;
  return rewrite(ctx, 'update', { ...input, id }, async (tx, before) => {
    await tx.db
      .update(memories)
      .set({ ...columns, ...(confirms && { confirmedAt: tx.now }) })
      .where(byId(before));
    const after = await memoryRows.getIn(tx, id);
    tx.record({
      type: 'MEMORY_UPDATED',
      actor: ctx.caller.actor,
      subjectId: id,
      agentId: after.agentId,
      before: logged(before),
      after: logged(after),
    });
    return after;
  });
}

export const deleteMemory = (ctx: Context, id: string, sessionId: Maybe<string>) =>
  rewrite(ctx, 'delete', { id, sessionId }, async (tx, memory) => {
    await tx.db.delete(memories).where(byId(memory));
    tx.record({
      type: 'MEMORY_DELETED',
      actor: ctx.caller.actor,
      subjectId: id,
      agentId: memory.agentId,
      before: logged(memory),
    });
    return { id };
  });

function sweep(
  ctx: Context,
  reference: string,
  type: 'MEMORIES_DECAYED' | 'MEMORIES_PRUNED',
  work: (tx: Transaction, agentId: string) => Promise<{ count: number }>,
) {
  return change(ctx, 'memories:update', async (tx) => {
    const agent = await requireAgent(tx.db, ctx.caller, reference);
    const { count } = await work(tx, agent.id);
    if (count > 0)
      tx.record({ type, actor: ctx.caller.actor, subjectId: agent.id, agentId: agent.id, after: { count } });
    return { agent, count };
  });
}

export const decayMemories = (ctx: Context, reference: string, staleAfterSeconds: Maybe<number>) =>
  sweep(ctx, reference, 'MEMORIES_DECAYED', (tx, agentId) => {
    const seconds = validate(
      wholeNumber(0, 2 ** 31 - 1),
      staleAfterSeconds ?? DEFAULT_STALE_SECONDS,
      'staleAfterSeconds',
    );
    const stale = lte(memories.confirmedAt, new Date(tx.now.getTime() - seconds * 1000));
    return tx.db
      .update(memories)
      .set({ baseConfidence: sql`trunc((${memories.baseConfidence} * ${DECAY_STEP})::numeric, 6)` })
      .where(
        and(
          ofAgent(tx.organizationId, agentId),
          isLive,
          stale,
          ne(memories.importance, 'CRITICAL'),
          gt(memories.baseConfidence, 0),
        ),
      );
  });

export const pruneMemories = (ctx: Context, reference: string) =>
  sweep(ctx, reference, 'MEMORIES_PRUNED', (tx, agentId) =>
    tx.db.delete(memories).where(and(ofAgent(tx.organizationId, agentId), isExpired)),
  );
