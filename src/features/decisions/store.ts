import { asc, getTableColumns } from 'drizzle-orm';
import { logId } from '../../common/ids.ts';
import { chainHash, HASH_FORMAT } from '../../db/chain.ts';
import type { Db } from '../../db/database.ts';
import { inRange, type Range } from '../../db/logs.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { Ending } from '../../engine/results.ts';
import type { Call } from '../../engine/types.ts';
import { type CallResult, type Decision, decisions, NANOS_PER_USD, results } from './tables.ts';

const { arguments: _, ...decisionColumns } = getTableColumns(decisions);

export { decisionColumns };

type Link = 'organizationId' | 'sequence' | 'createdAt' | 'hashFormat' | 'hash';

/** Numbers an entry, and puts it at the end of the decision chain. It completes `facts` in place, for speed. */
function chain<T extends typeof decisions | typeof results>(tx: Transaction, table: T, facts: object) {
  const { head } = tx;
  const row = facts as T['$inferSelect'];
  row.organizationId = tx.organizationId;
  row.sequence = ++head.decisionSequence;
  row.createdAt = tx.now;
  row.hashFormat = HASH_FORMAT;
  row.hash = head.decisionHash = chainHash(head.decisionHash, table, row);
  tx.append(table, row);
  return row;
}

export const nextDecisionId = (tx: Transaction) =>
  logId('Decision', tx.organizationId, tx.head.decisionSequence + 1, tx.now);

export const appendDecision = (
  tx: Transaction,
  facts: Omit<typeof decisions.$inferSelect, Link | 'erasureEvent'>,
): Decision => chain(tx, decisions, facts);

export const appendResult = (tx: Transaction, facts: Omit<CallResult, Link>): CallResult => chain(tx, results, facts);

export const readDecisions = (db: Db, range: Range): Promise<Decision[]> =>
  db.select(decisionColumns).from(decisions).where(inRange(decisions, range)).orderBy(asc(decisions.sequence));

/** A logged call as the engine takes it, with masked arguments, or none if they are erased or were not read. */
export const loggedCall = (decision: Decision): Call => ({
  agentId: decision.agentId,
  sessionId: decision.sessionId,
  tool: decision.toolName,
  arguments: JSON.parse(decision.arguments ?? '{}'),
  hash: decision.argumentsHash,
  secrets: decision.secrets ?? [],
});

type Reported = Pick<CallResult, 'status' | 'tokens' | 'costNanos'>;

export const usageOf = ({ status, tokens, costNanos }: Reported): Ending['usage'] => ({
  failed: status === 'FAILED',
  tokens: tokens ?? 0,
  costUsd: (costNanos ?? 0) / NANOS_PER_USD,
});

export const endingOf = (decision: Decision, result: Reported): Ending => ({
  call: loggedCall(decision),
  usage: usageOf(result),
});
