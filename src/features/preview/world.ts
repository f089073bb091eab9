import { LRUCache } from 'lru-cache';
import { present } from '../../common/maps.ts';
import { decide, reconsider } from '../../engine/decide.ts';
import { type FlowPolicy, settle, type Trajectory } from '../../engine/flow/index.ts';
import { narrow } from '../../engine/flow/state.ts';
import { UNASSIGNED } from '../../engine/grid.ts';
import { judgeResult } from '../../engine/results.ts';
import { type RuleFacts, RuleSet } from '../../engine/rules.ts';
import type {
  AgentFacts,
  Call,
  Charge,
  GrantFacts,
  SessionFlow,
  Snapshot,
  State,
  Verdict,
} from '../../engine/types.ts';
import { usageOf } from '../decisions/store.ts';
import { freshFlow, OUTCOMES } from '../flow-sessions/store.ts';
import { type Edit, type Entry, withEdits } from '../permissions/entries.ts';
import { rowsIn, toolsIn, workflowsIn } from '../permissions/read.ts';
import type { Logged, LoggedResult } from './log.ts';
import { Meters } from './meters.ts';
import { detached, type Tally } from './report.ts';

/** What a draft can change. */
export interface Policy {
  /** Laid over today's grid. */
  grid: readonly Edit[];
  rules: readonly RuleFacts[];
  flow: FlowPolicy;
}

/** What is the same on both sides of a preview. */
export interface Setting extends Pick<Snapshot, 'internalDomains' | 'settings' | 'policies' | 'mailboxes'> {
  /** What upstreams call their tools, by the names that they are listed under. */
  upstreamNames: ReadonlyMap<string, string | null>;
  /** The grid's entries that hold for the whole organization. */
  entries: readonly Entry[];
  grants: ReadonlyMap<string, GrantFacts>;
}

/** What the record says stood in a call's way, or cleared it. */
export interface Circumstances extends Partial<Pick<State, 'approvals' | 'openApprovals'>> {
  policies?: Snapshot['policies'];
  held?: boolean;
}

interface Running {
  call: Call;
  effects: readonly string[];
}

const MAX_SESSIONS = 50_000;
const MAX_RUNNING = 10_000;
const MAX_RUNNING_BYTES = 16 * 1024 * 1024;

/** A map that has a value for every key. */
class Answering<V> extends Map<string, V> {
  constructor(override readonly get: (key: string) => V) {
    super();
  }
}

/** One policy, with the budgets, thresholds and labels that the replayed calls leave behind under it. */
export class World {
  now = 0;
  readonly #snapshot: Snapshot;
  readonly #state: State;
  readonly #agents = new Map<string, AgentFacts>();
  /** Each agent's state differs only in its meters. */
  readonly #states = new Map<string, Omit<State, 'meters'> & { meters: Meters }>();
  readonly #accountMeters = new Meters(this);
  readonly #flows: LRUCache<string, SessionFlow>;
  /** The calls whose results will matter, by decision. */
  readonly #running: LRUCache<string, Running>;
  /** The approvals of calls that were held at the time, and that this side let run at once. */
  readonly #unheld = new LRUCache<string, true>({ max: MAX_RUNNING });
  readonly #fresh: SessionFlow;
  readonly #judgesResults: boolean;

  constructor(
    private readonly side: 'today' | 'draft',
    private readonly policy: Policy,
    { entries, grants, internalDomains, settings, policies, mailboxes, upstreamNames }: Setting,
    private readonly tally: Tally,
  ) {
    const dispose = (_value: unknown, _key: string, reason: string) => {
      if (reason === 'evict') tally.counts.forgotten++;
    };
    this.#flows = new LRUCache<string, SessionFlow>({ max: MAX_SESSIONS, dispose });
    this.#running = new LRUCache<string, Running>({ max: MAX_RUNNING, maxSize: MAX_RUNNING_BYTES, dispose });
    this.#fresh = freshFlow(policy.flow);
    const grid = withEdits(
      entries,
      policy.grid.filter(({ agentId }) => !agentId),
    );
    const rules = new RuleSet(policy.rules);
    this.#judgesResults = rules.compiled.some(({ moment }) => moment === 'result');
    this.#snapshot = {
      pauseAll: null,
      internalDomains,
      settings,
      policies,
      rules,
      workflows: workflowsIn(grid),
      mailboxes,
      tools: new Map(
        [...toolsIn(grid)].map(([name, tool]) => [name, { ...tool, upstreamName: upstreamNames.get(name) }]),
      ),
      agents: this.#agents,
      flowVersions: new Map([[side, { number: 0, policy: policy.flow }]]),
    };
    const session = { agentId: '', ended: false, flowVersionId: side };
    this.#state = {
      sessions: new Answering(() => session),
      flows: new Answering((id) => this.#flowOf(id)),
      meters: new Map(),
      approvals: new Map(),
      openApprovals: new Map(),
      grants,
    };
  }

  /** `entries` are these agents' in today's grid. */
  admit(agents: readonly Pick<AgentFacts, 'id' | 'handle' | 'trialUntil'>[], entries: readonly Entry[]) {
    const rowOf = rowsIn(withEdits(entries, this.policy.grid));
    for (const agent of agents) {
      const running = { status: 'ACTIVE', intervention: null, epoch: '', progress: null } as const;
      this.#agents.set(agent.id, { ...agent, ...running, row: rowOf(agent.id) });
      this.#states.set(agent.id, { ...this.#state, meters: new Meters(this, this.#accountMeters) });
    }
  }

  setTrial(agentId: string, trialUntil: Date | null) {
    const agent = this.#agents.get(agentId);
    if (agent) agent.trialUntil = trialUntil;
  }

  /** A stop or a resumption gives an agent's thresholds fresh windows. A budget's name starts with its agent. */
  restartThresholds(agentId: string) {
    const meters = this.#states.get(agentId)?.meters;
    for (const name of meters?.keys() ?? []) if (!name.startsWith(`${agentId} `)) meters?.delete(name);
  }

  endSession(sessionId: string) {
    this.#flows.delete(sessionId);
  }

  /** Narrows a label by another session's, or with none resets it. */
  relabel(sessionId: string, fromSessionId?: string) {
    const { flow } = this.policy;
    const { trajectory } = this.#flowOf(sessionId);
    const label = fromSessionId
      ? narrow(flow, trajectory.label, this.#flowOf(fromSessionId).trajectory.label)
      : flow.startingLabel;
    this.#move(sessionId, { ...trajectory, label });
  }

  /** Undefined for the repeat of a call that has run. */
  decide(logged: Logged, call: Call, circumstances: Circumstances | undefined): Verdict | undefined {
    let snapshot = this.#snapshot;
    let state: State = this.#stateOf(call.agentId);
    if (circumstances) {
      const { policies = snapshot.policies, held, ...facts } = circumstances;
      const tools = held
        ? new Map([[call.tool, { ...(snapshot.tools.get(call.tool) ?? UNASSIGNED), held }]])
        : snapshot.tools;
      snapshot = { ...snapshot, policies, tools };
      state = { ...state, ...facts };
    }
    this.now = logged.at;
    if (logged.isRetry) return reconsider(snapshot, state, call, this.now);
    if (logged.approvalId && this.#unheld.has(logged.approvalId)) {
      // It would not have been sent again, but its result is the call's.
      this.#awaitResult(logged, call, []);
      return undefined;
    }
    const verdict = decide(snapshot, state, call, this.now);
    this.#count(call.agentId, verdict);
    if (verdict.outcome === 'ALLOW') this.#release(logged, call, verdict);
    return verdict;
  }

  finish(result: LoggedResult) {
    const running = this.#running.get(result.decisionId);
    if (!running) return;
    this.#running.delete(result.decisionId);
    const { call, effects } = running;
    this.now = result.createdAt.getTime();
    this.#move(call.sessionId, settle(this.#flowOf(call.sessionId).trajectory, effects, OUTCOMES[result.status]));
    const ending = { call, usage: usageOf(result) };
    this.#count(call.agentId, judgeResult(this.#snapshot, this.#stateOf(call.agentId), ending, this.now));
  }

  #release(logged: Logged, call: Call, { flow: { change } }: Verdict) {
    const { allowed, approvalId } = logged;
    if (approvalId && !allowed) this.#unheld.set(detached(approvalId), true);
    // A call that was refused at the time has no result. It is taken to have succeeded.
    if (change)
      this.#move(call.sessionId, allowed ? change.trajectory : settle(change.trajectory, change.effects, 'success'));
    this.#awaitResult(logged, call, change?.effects ?? []);
  }

  #awaitResult({ id, allowed, json }: Logged, call: Call, effects: readonly string[]) {
    if (!allowed || (!this.#judgesResults && effects.length === 0)) return;
    const kept = { ...call, agentId: detached(call.agentId), sessionId: detached(call.sessionId) };
    this.#running.set(detached(id), { call: kept, effects }, { size: present(json).length });
  }

  #count(agentId: string, { charges, fired }: { charges: readonly Charge[]; fired: Verdict['fired'] }) {
    for (const { meter, units } of charges) this.#stateOf(agentId).meters.get(meter).charge(units);
    this.tally.fire(this.side, fired);
  }

  #stateOf(agentId: string) {
    return present(this.#states.get(agentId));
  }

  #flowOf(sessionId: string) {
    return this.#flows.get(sessionId) ?? this.#fresh;
  }

  #move(sessionId: string, trajectory: Trajectory) {
    if (trajectory !== this.#flowOf(sessionId).trajectory)
      this.#flows.set(detached(sessionId), { ...this.#fresh, trajectory });
  }
}
