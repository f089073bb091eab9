import { and, eq } from 'drizzle-orm';
import { ApiError, notFound } from '../common/errors.ts';
import { sequenceOf } from '../common/ids.ts';
import { indexBy } from '../common/maps.ts';
import { among } from '../db/columns.ts';
import type { Transaction } from '../db/transaction.ts';
import { type Ending, judgeResult } from '../engine/results.ts';
import { appendResult, decisionColumns, endingOf } from '../features/decisions/store.ts';
import { type Decision, decisions, results } from '../features/decisions/tables.ts';
import type { ReportJob } from './jobs.ts';
import type { Batch, Memory } from './memory.ts';
import { settleEffects } from './slices/flow.ts';
import { charge } from './slices/meters.ts';
import { fireRules } from './slices/rules.ts';

interface Reported {
  decision: Decision;
  /** Where its result stands in the log, once it has one. */
  resultSequence: number | null;
}

/** The decisions that the reports are about, with their arguments only if a rule reads them. */
export async function readReported(tx: Transaction, memory: Memory, reports: readonly ReportJob[]) {
  const given: Reported[] = [];
  const sequences: number[] = [];
  for (const { decisionId, ran } of reports) {
    if (ran && !memory.rules.resultsNeedArguments)
      given.push({ decision: { ...ran, arguments: null }, resultSequence: null });
    else sequences.push(sequenceOf(decisionId));
  }
  const read = sequences.length > 0 ? await selectReported(tx, memory, sequences) : [];
  return indexBy([...read, ...given], ({ decision }) => decision.id);
}

function selectReported(tx: Transaction, memory: Memory, sequences: readonly number[]): Promise<Reported[]> {
  const columns = memory.rules.resultsNeedArguments
    ? { ...decisionColumns, arguments: decisions.arguments }
    : decisionColumns;
  return tx.db
    .select({ decision: columns, resultSequence: results.sequence })
    .from(decisions)
    .leftJoin(results, and(eq(results.organizationId, tx.organizationId), eq(results.decisionId, decisions.id)))
    .where(and(eq(decisions.organizationId, tx.organizationId), among(decisions.sequence, sequences)));
}

/** The calls that these reports are the first to end. */
export function endingsOf(reports: readonly ReportJob[], reported: Map<string, Reported>) {
  const endings = new Map<ReportJob, Ending>();
  for (const report of reports) {
    const found = reported.get(report.decisionId);
    if (found?.decision.agentId === report.agentId && found.resultSequence === null)
      endings.set(report, endingOf(found.decision, report));
  }
  return endings;
}

export function settleReport(
  batch: Batch,
  report: ReportJob,
  reported: Map<string, Reported>,
  ending: Ending | undefined,
) {
  const { tx, memory } = batch;
  const { decisionId, agentId, status, tokens, costNanos } = report;
  const found = reported.get(decisionId);
  if (found?.decision.agentId !== agentId) return notFound('decision', decisionId);
  if (found.decision.outcome !== 'ALLOW') {
    return new ApiError('CONFLICT', `Only an allowed call has a result; this one was ${found.decision.outcome}.`);
  }
  // The server reports with no key.
  const { served, witnessed } = found.decision.flow ?? {};
  if ((served || witnessed) && report.keyId !== null) {
    return new ApiError('FORBIDDEN', 'The server runs this call, and reports its result itself.');
  }
  if (ending && found.resultSequence === null) {
    found.resultSequence = appendResult(tx, { decisionId, agentId, status, tokens, costNanos }).sequence;
    settleEffects(batch, found.decision, status);
    const { charges, fired } = judgeResult(memory, memory, ending, tx.now.getTime());
    charge(batch, charges);
    fireRules(batch, agentId, decisionId, fired);
  }
  return found.decision;
}
