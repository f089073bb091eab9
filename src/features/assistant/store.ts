import type { ModelMessage } from 'ai';
import { and, asc, desc, eq, getTableColumns, gt, sql } from 'drizzle-orm';
import { SYSTEM } from '../../auth/caller.ts';
import { present } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Conversation, conversationSteps, conversations, type Step } from './tables.ts';

const { history: _, ...conversationColumns } = getTableColumns(conversations);

export { conversationColumns };

export type Turn = Pick<Conversation, 'organizationId' | 'id' | 'turn'>;
export type NewStep = Pick<Step, 'kind' | 'text'> & Partial<Pick<Step, 'author' | 'tool' | 'proposalId'>>;

/** Written out, so that the partial index serves it. */
export const isRunning = sql`${conversations.status} = 'RUNNING'`;

export const freshLease = sql`now() + interval '15 seconds'`;

export const stillRunning = ({ organizationId, id, turn }: Turn) =>
  and(
    eq(conversations.organizationId, organizationId),
    eq(conversations.id, id),
    eq(conversations.turn, turn),
    isRunning,
  );

/**
 * Adds a step to a turn, which DONE and FAILED end. Gives undefined if the turn has ended already.
 * The event wakes subscribers on every node, and holds none of the text.
 */
export async function addStep(tx: Transaction, turn: Turn, step: NewStep, history?: ModelMessage[]) {
  const { kind, author = null, tool = null, proposalId = null } = step;
  const status = kind === 'DONE' || kind === 'FAILED' ? kind : 'RUNNING';
  const [conversation] = await tx.db
    .update(conversations)
    .set({ status, lastStep: sql`${conversations.lastStep} + 1`, ...(history && { history }) })
    .where(stillRunning(turn))
    .returning(conversationColumns);
  if (!conversation) return undefined;
  const { organizationId, id, lastStep: number } = conversation;
  const place = { organizationId, conversationId: id, number, createdAt: tx.now };
  tx.append(conversationSteps, { ...place, kind, text: step.text, author, tool, proposalId });
  tx.record({ type: 'CONVERSATION_PROGRESSED', actor: author ?? SYSTEM, subjectId: id, after: { number, kind, tool } });
  return conversation;
}

const stepsOf = ({ organizationId, id }: Conversation) =>
  and(eq(conversationSteps.organizationId, organizationId), eq(conversationSteps.conversationId, id));

export const readSteps = (db: Db, conversation: Conversation, after: number, limit: number) =>
  db
    .select()
    .from(conversationSteps)
    .where(and(stepsOf(conversation), gt(conversationSteps.number, sql`${after}::bigint`)))
    .orderBy(asc(conversationSteps.number))
    .limit(limit);

export async function lastAsker(db: Db, conversation: Conversation) {
  const [request] = await db
    .select({ author: conversationSteps.author })
    .from(conversationSteps)
    .where(and(stepsOf(conversation), eq(conversationSteps.kind, 'REQUEST')))
    .orderBy(desc(conversationSteps.number))
    .limit(1);
  return present(request?.author);
}
