import type { Db } from '../../db/database.ts';
import type { Event } from '../../db/tables.ts';
import type { Demand } from '../../engine/decide.ts';
import type { Verdict } from '../../engine/types.ts';
import type { CallJob } from '../jobs.ts';
import { type Batch, Memory, type Need, type Slice } from '../memory.ts';
import { agentsSlice } from './agents.ts';
import { approvalsSlice } from './approvals.ts';
import { flowSlice } from './flow.ts';
import { gridSlice } from './grid.ts';
import { keysSlice } from './keys.ts';
import { mailSlice } from './mail.ts';
import { metersSlice } from './meters.ts';
import { organizationSlice } from './organization.ts';
import { policiesSlice } from './policies.ts';
import { rulesSlice } from './rules.ts';
import { sessionsSlice } from './sessions.ts';
import { toolsSlice } from './tools.ts';

const SLICES: readonly Slice[] = [
  organizationSlice,
  keysSlice,
  gridSlice,
  toolsSlice,
  agentsSlice,
  sessionsSlice,
  policiesSlice,
  flowSlice,
  mailSlice,
  metersSlice,
  approvalsSlice,
  rulesSlice,
];

export function forget(memory: Memory, events: readonly Event[]) {
  for (const event of events) {
    for (const slice of SLICES) slice.forget?.(memory, event);
    memory.eventSequence = event.sequence;
  }
}

export async function load(db: Db, memory: Memory, needs: readonly Need[]) {
  await Promise.all(SLICES.map((slice) => slice.load?.(db, memory, needs)));
  for (const slice of SLICES) if (slice.follow) await slice.follow(db, memory, needs);
  return memory;
}

export async function prepare(db: Db, memory: Memory, demands: readonly Demand[], now: number) {
  await Promise.all(SLICES.map((slice) => slice.prepare?.(db, memory, demands, now)));
}

export function apply(batch: Batch, call: CallJob, verdict: Verdict) {
  for (const slice of SLICES) slice.apply?.(batch, call, verdict);
}

export function save(batch: Batch) {
  for (const slice of SLICES) slice.save?.(batch);
}

/** The facts as they are now, for whatever asks the engine a question outside a batch. */
export const readFacts = (db: Db, organizationId: string, needs: readonly Need[]) =>
  load(db, new Memory(organizationId), needs);
