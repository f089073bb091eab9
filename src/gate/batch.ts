import { lapse } from '../auth/caller.ts';
import { readEvents } from '../db/logs.ts';
import type { Transaction } from '../db/transaction.ts';
import { resultDraws } from '../engine/results.ts';
import { openCases, readFirstDecisions, settleCall } from './calls.ts';
import { type Decided, Deferral, type Job } from './jobs.ts';
import { type Batch, Memory } from './memory.ts';
import { endingsOf, readReported, settleReport } from './reports.ts';
import { moveStandingSessions } from './slices/flow.ts';
import { forget, load, prepare, save } from './slices/index.ts';

export type Answer = Decided | Deferral | Error;

/** Further behind than this, loading afresh is cheaper than reading what changed. */
const MAX_CATCH_UP = 2000;

/** A long batch goes to the database in parts of this many jobs. */
const SEND_AHEAD = 100;

/** Under the lock: the memory, less what other nodes have outdated. */
export async function catchUp(tx: Transaction, memory: Memory | undefined) {
  const { organizationId } = tx;
  const through = tx.head.eventSequence;
  const behind = through - (memory?.eventSequence ?? 0);
  if (!memory || behind < 0 || behind > MAX_CATCH_UP) {
    return Object.assign(new Memory(organizationId), { eventSequence: through });
  }
  if (behind > 0) forget(memory, await readEvents(tx.db, { organizationId, after: memory.eventSequence, through }));
  if (memory.decisionSequence !== tx.head.decisionSequence) memory.forgetDecisions();
  memory.trim();
  return memory;
}

/** Answers the jobs in order. A job's own fault is its answer, and leaves the others alone. */
export async function settleBatch(tx: Transaction, memory: Memory, jobs: readonly Job[]): Promise<Answer[]> {
  const now = tx.now.getTime();
  const calls = jobs.filter((job) => job.kind === 'call');
  const reports = jobs.filter((job) => job.kind === 'report');
  const [firstDecisions] = await Promise.all([readFirstDecisions(tx, calls), load(tx.db, memory, jobs)]);
  if (await moveStandingSessions(tx, memory, calls)) await load(tx.db, memory, jobs);
  const reported = await readReported(tx, memory, reports);
  const endings = endingsOf(reports, reported);
  const { demands, cases } = openCases(memory, calls, now);
  if (endings.size > 0) {
    await load(
      tx.db,
      memory,
      [...endings.values()].map(({ call }) => call),
    );
    for (const [{ decisionId }, ending] of endings) {
      const flow = reported.get(decisionId)?.decision.flow?.effects !== undefined;
      demands.push({ call: ending.call, draws: resultDraws(memory, memory, ending, now), mayAsk: false, flow });
    }
  }
  await prepare(tx.db, memory, demands, now);

  const batch: Batch = { tx, memory, charged: new Map(), pending: [] };
  const answers: Answer[] = [];
  for (const job of jobs) {
    const answer =
      lapse(job.caller, job.keyId !== null && memory.revokedKeys.get(job.keyId) !== false, tx.now) ??
      (job.kind === 'call'
        ? settleCall(batch, job, firstDecisions, cases.get(job))
        : settleReport(batch, job, reported, endings.get(job)));
    answers.push(answer);
    if (job.kind === 'call' && !(answer instanceof Deferral)) job.settled = true;
    if (batch.pending.length > 0) for (const write of batch.pending.splice(0)) await write();
    if (answers.length % SEND_AHEAD === 0) await tx.sendAhead();
  }
  save(batch);
  memory.decisionSequence = tx.head.decisionSequence;
  return answers;
}
