import type { Db } from '../../db/database.ts';
import type { Event } from '../../db/tables.ts';
import { Memory, type Need, type Slice } from '../memory.ts';
import { agentsSlice } from './agents.ts';
import { gridSlice } from './grid.ts';
import { keysSlice } from './keys.ts';
import { organizationSlice } from './organization.ts';
import { sessionsSlice } from './sessions.ts';
import { toolsSlice } from './tools.ts';

const SLICES: readonly Slice[] = [organizationSlice, keysSlice, gridSlice, toolsSlice, agentsSlice, sessionsSlice];

export function forget(memory: Memory, events: readonly Event[]) {
  for (const event of events) {
    for (const slice of SLICES) slice.forget(memory, event);
    memory.eventSequence = event.sequence;
  }
}

export async function load(db: Db, memory: Memory, needs: readonly Need[]) {
  await Promise.all(SLICES.map((slice) => slice.load(db, memory, needs)));
  return memory;
}

/** The facts as they are now, for whatever asks the engine a question outside a batch. */
export const readFacts = (db: Db, organizationId: string, needs: readonly Need[]) =>
  load(db, new Memory(organizationId), needs);
