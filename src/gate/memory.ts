import type { Db } from '../db/database.ts';
import type { Event } from '../db/tables.ts';
import type { Transaction } from '../db/transaction.ts';
import type { Demand } from '../engine/decide.ts';
import type { Workflows } from '../engine/grid.ts';
import type { Meter } from '../engine/meter.ts';
import { RuleSet } from '../engine/rules.ts';
import type {
  AgentFacts,
  ApprovalFacts,
  FlowVersionFacts,
  GrantFacts,
  MailboxFacts,
  OpenApprovals,
  SessionFacts,
  SessionFlow,
  Settings,
  Snapshot,
  State,
  ToolFacts,
  Verdict,
} from '../engine/types.ts';
import type { Intervention } from '../features/interventions/tables.ts';
import type { PolicyVersion } from '../features/policies/tables.ts';
import type { RuleVersion } from '../features/rules/tables.ts';
import type { CallJob } from './jobs.ts';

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

/** A batch while it is being decided. */
export interface Batch {
  tx: Transaction;
  memory: Memory;
  /** The meters whose totals have moved, and whether each is untimed. */
  charged: Map<string, boolean>;
  /** Writes that must be done before the next job is looked at. */
  pending: (() => Promise<unknown>)[];
}

/** One feature's share of what deciding needs. */
export interface Slice {
  /** Drops what the event has outdated. */
  forget?(memory: Memory, event: Event): void;
  /** Reads what is needed and not yet known. */
  load?(db: Db, memory: Memory, needs: readonly Need[]): Promise<void>;
  /** Reads what the things that `load` found refer to. */
  follow?(db: Db, memory: Memory, needs: readonly Need[]): Promise<void>;
  /** After those: reads the state that the policy makes these calls depend on. */
  prepare?(db: Db, memory: Memory, demands: readonly Demand[], now: number): Promise<void>;
  /** Carries out a verdict, before its decision is logged and the next call is decided. */
  apply?(batch: Batch, call: CallJob, verdict: Verdict): void;
  /** Adds to the commit what is stored once a batch. */
  save?(batch: Batch): void;
}

/** Shared, because a rule set allocates its cache at once and most reads of the facts load no rules. */
const NO_RULES = new RuleSet([]);

const MAX_ENTRIES = 200_000;
const MAX_FLOW_VERSIONS = 100;

/** What one node knows of one organization: loaded on demand, and dropped as events outdate it. */
export class Memory implements Snapshot, State {
  /** The last event taken into account. */
  eventSequence = 0;
  /** The end of the decision log when this node last wrote to it. */
  decisionSequence = 0;
  /** Parts that are loaded whole, and are up to date. */
  readonly current = new Set<'organization' | 'workflows' | 'policies' | 'rules' | 'gridVersion' | 'discoveredTools'>();

  /** The latest pause-all or resume-all. */
  lastPauseAll: Intervention | null = null;
  internalDomains: readonly string[] = [];
  settings: Settings = { approvalAnswerSeconds: 0, maxOpenApprovals: 0, flowEnforced: true };
  gridVersion = 0;
  workflows: Workflows = new Map();
  policies: readonly PolicyVersion[] = [];
  rules = NO_RULES;
  /** The same rules whole, by id. */
  ruleVersions = new Map<string, RuleVersion>();
  discoveredTools = 0;
  newestFlowVersionId: string | undefined;
  readonly tools = new Map<string, ToolFacts & { listed: boolean }>();
  readonly agents = new Map<string, KnownAgent>();
  readonly mailboxes = new Map<string, MailboxFacts | null>();
  readonly sessions = new Map<string, SessionFacts>();
  readonly flowVersions = new Map<string, FlowVersionFacts>();
  readonly flows = new Map<string, SessionFlow>();
  readonly revokedKeys = new Map<string, boolean>();
  readonly meters = new Map<string, Meter>();
  /** By agent and rule. */
  readonly lastFirings = new Map<string, Intervention>();
  approvals = new Map<string, ApprovalFacts[]>();
  openApprovals = new Map<string, OpenApprovals>();
  grants = new Map<string, GrantFacts>();

  constructor(readonly organizationId: string) {}

  get pauseAll() {
    return this.lastPauseAll?.action === 'PAUSE_ALL' ? this.lastPauseAll : null;
  }

  /** Decisions are not events, so what they change is dropped whenever another node has decided. */
  forgetDecisions() {
    this.meters.clear();
    this.lastFirings.clear();
    this.flows.clear();
  }

  /** Keeps the size bounded. Only between batches, which rely on what they loaded. */
  trim() {
    for (const part of [
      this.tools,
      this.agents,
      this.mailboxes,
      this.sessions,
      this.flows,
      this.revokedKeys,
      this.meters,
      this.lastFirings,
    ]) {
      if (part.size > MAX_ENTRIES) part.clear();
    }
    if (this.flowVersions.size > MAX_FLOW_VERSIONS) this.flowVersions.clear();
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
