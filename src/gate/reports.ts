import { and, eq } from 'drizzle-orm';
import { ApiError, notFound } from '../common/errors.ts';
import { sequenceOf } from '../common/ids.ts';
import { indexBy } from '../common/maps.ts';
import { among } from '../db/columns.ts';
import type { Transaction } from '../db/transaction.ts';
import { appendResult, decisionColumns } from '../features/decisions/store.ts';
import { type Decision, decisions, results } from '../features/decisions/tables.ts';
import type { ReportJob } from './jobs.ts';

interface Reported {
  decision: Decision;
  /** Where its result stands in the log, once it has one. */
  resultSequence: number | null;
}

export async function readReported(tx: Transaction, reports: readonly ReportJob[]) {
  const sequences = reports.map(({ decisionId }) => sequenceOf(decisionId));
  const rows: Reported[] =
    sequences.length === 0
      ? []
      : await tx.db
          .select({ decision: decisionColumns, resultSequence: results.sequence })
          .from(decisions)
          .leftJoin(results, and(eq(results.organizationId, tx.organizationId), eq(results.decisionId, decisions.id)))
          .where(and(eq(decisions.organizationId, tx.organizationId), among(decisions.sequence, sequences)));
  return indexBy(rows, ({ decision }) => decision.id);
}

export function settleReport(tx: Transaction, report: ReportJob, reported: Map<string, Reported>) {
  const { decisionId, agentId, status, tokens, costNanos } = report;
  const found = reported.get(decisionId);
  if (found?.decision.agentId !== agentId) return notFound('decision', decisionId);
  if (found.decision.outcome !== 'ALLOW') {
    return new ApiError('CONFLICT', `Only an allowed call has a result; this one was ${found.decision.outcome}.`);
  }
  found.resultSequence ??= appendResult(tx, { decisionId, agentId, status, tokens, costNanos }).sequence;
  return found.decision;
}
