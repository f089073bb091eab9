import type { Db } from '../db/database.ts';
import type { Event } from '../db/tables.ts';
import type { ToolSettings, Workflows } from '../engine/grid.ts';
import type { AgentFacts, SessionFacts, Snapshot, State } from '../engine/types.ts';
import type { Intervention } from '../features/interventions/tables.ts';

export interface KnownAgent extends AgentFacts {
  intervention: Intervention | null;
}

/** What a piece of work has to know about. */
export interface Need {
  agentId?: string;
  keyId?: string | null;
  sessionId?: string;
  tool?: string;
}

/** One feature's share of what deciding needs. */
export interface Slice {
  /** Drops what the event has outdated. */
  forget(memory: Memory, event: Event): void;
  /** Reads what is needed and not yet known. */
  load(db: Db, memory: Memory, needs: readonly Need[]): Promise<void>;
}

const MAX_ENTRIES = 200_000;

/** What one node knows of one organization: loaded on demand, and dropped as events outdate it. */
export class Memory implements Snapshot, State {
  /** The last event taken into account. */
  eventSequence = 0;
  /** Parts that are loaded whole, and are up to date. */
  readonly current = new Set<'organization' | 'workflows' | 'gridVersion' | 'discoveredTools'>();

  /** The latest pause-all or resume-all. */
  lastPauseAll: Intervention | null = null;
  internalDomains: readonly string[] = [];
  gridVersion = 0;
  workflows: Workflows = new Map();
  discoveredTools = 0;
  readonly tools = new Map<string, ToolSettings & { listed: boolean }>();
  readonly agents = new Map<string, KnownAgent>();
  readonly sessions = new Map<string, SessionFacts>();
  readonly revokedKeys = new Map<string, boolean>();

  constructor(readonly organizationId: string) {}

  get pauseAll() {
    return this.lastPauseAll?.action === 'PAUSE_ALL' ? this.lastPauseAll : null;
  }

  /** Keeps the size bounded. Only between batches, which rely on what they loaded. */
  trim() {
    for (const part of [this.tools, this.agents, this.sessions, this.revokedKeys]) {
      if (part.size > MAX_ENTRIES) part.clear();
    }
  }
}

/** The distinct values of one field of the needs that `known` lacks. */
export function lacking(needs: readonly Need[], field: keyof Need, known: ReadonlyMap<string, unknown>) {
  const missing = new Set<string>();
  for (const need of needs) {
    const key = need[field];
    if (key && !known.has(key)) missing.add(key);
  }
  return [...missing];
}
