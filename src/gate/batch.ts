import { lapse } from '../auth/caller.ts';
import { readEvents } from '../db/logs.ts';
import type { Transaction } from '../db/transaction.ts';
import type { Decision } from '../features/decisions/tables.ts';
import { readFirstDecisions, settleCall } from './calls.ts';
import type { Job } from './jobs.ts';
import { Memory } from './memory.ts';
import { readReported, settleReport } from './reports.ts';
import { forget, load } from './slices/index.ts';

export type Answer = Decision | Error;

/** Further behind than this, loading afresh is cheaper than reading what changed. */
const MAX_CATCH_UP = 2000;

/** Under the lock: the memory, less what other nodes have outdated. */
export async function catchUp(tx: Transaction, memory: Memory | undefined) {
  const { organizationId } = tx;
  const through = tx.head.eventSequence;
  const behind = through - (memory?.eventSequence ?? 0);
  if (!memory || behind < 0 || behind > MAX_CATCH_UP) {
    return Object.assign(new Memory(organizationId), { eventSequence: through });
  }
  if (behind > 0) forget(memory, await readEvents(tx.db, { organizationId, after: memory.eventSequence, through }));
  memory.trim();
  return memory;
}

/** Answers the jobs in order. A job's own fault is its answer, and leaves the others alone. */
export async function settleBatch(tx: Transaction, memory: Memory, jobs: readonly Job[]): Promise<Answer[]> {
  const [firstDecisions, reported] = await Promise.all([
    readFirstDecisions(
      tx,
      jobs.filter((job) => job.kind === 'call'),
    ),
    readReported(
      tx,
      jobs.filter((job) => job.kind === 'report'),
    ),
    load(tx.db, memory, jobs),
  ]);
  return jobs.map(
    (job) =>
      lapse(job.caller, job.keyId !== null && memory.revokedKeys.get(job.keyId) !== false, tx.now) ??
      (job.kind === 'call' ? settleCall(tx, memory, job, firstDecisions) : settleReport(tx, job, reported)),
  );
}
