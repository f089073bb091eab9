import { present } from '../common/maps.ts';
import { Scope } from './conditions.ts';
import { MASTER, type Permission, permissionOf, UNASSIGNED, type Workflow } from './grid.ts';
import { recipientsOf } from './recipients.ts';
import type { AgentFacts, Call, Finding, FlowVersionFacts, Passage, Snapshot, State, ToolFacts } from './types.ts';

/** A cell or a ceiling that binds a call. */
export interface Bound {
  workflow: Workflow;
  permission: Permission;
  source: 'PERMISSION' | 'CEILING';
  when: string | null;
  waivable: boolean;
}

export type Gate = (c: Case) => readonly Finding[];

export const PASS: readonly Finding[] = [];

/** One call before the gates, with the facts that several of them need worked out once. */
export class Case {
  readonly agent: AgentFacts;
  readonly tool: ToolFacts;
  readonly workflow: Workflow | undefined;
  readonly recipients: readonly string[] | null;
  readonly units: number;
  readonly flowVersion: FlowVersionFacts | undefined;
  /** Set once the call has reached the flow gate. */
  passage?: Passage;
  #scope?: Scope;
  #bounds?: Bound[];

  constructor(
    readonly snapshot: Snapshot,
    readonly state: State,
    readonly call: Call,
    readonly now: number,
  ) {
    this.agent = present(snapshot.agents.get(call.agentId));
    this.tool = snapshot.tools.get(call.tool) ?? UNASSIGNED;
    this.workflow = this.tool.workflow === null ? undefined : snapshot.workflows.get(this.tool.workflow);
    this.recipients = this.tool.recipientArguments && recipientsOf(call.arguments, this.tool.recipientArguments);
    this.units = this.recipients?.length || 1;
    const session = state.sessions.get(call.sessionId);
    this.flowVersion = session && snapshot.flowVersions.get(session.flowVersionId);
  }

  get scope() {
    const { call, agent } = this;
    this.#scope ??= new Scope({
      tool: call.tool,
      workflow: this.tool.workflow,
      arguments: call.arguments,
      recipients: this.recipients,
      internalDomains: this.snapshot.internalDomains,
      secrets: call.secrets,
      agent: { id: agent.id, handle: agent.handle, tier: agent.row.tier },
      now: this.now,
    });
    return this.#scope;
  }

  /** What restricts the call in its own workflow and in the master's. */
  get bounds() {
    if (!this.#bounds) {
      this.#bounds = [];
      if (this.workflow && this.workflow.key !== MASTER) this.#bind(this.workflow, this.#bounds);
      this.#bind(present(this.snapshot.workflows.get(MASTER)), this.#bounds);
    }
    return this.#bounds;
  }

  #bind(workflow: Workflow, bounds: Bound[]) {
    const own = permissionOf(this.agent.row, workflow);
    if (own.effect !== 'ALLOW') {
      bounds.push({ workflow, permission: own, source: 'PERMISSION', when: null, waivable: workflow.key !== MASTER });
    }
    for (const { permission, when, condition } of workflow.ceilings) {
      // Only a clear "false" lifts a ceiling: one that cannot be evaluated holds.
      if (condition?.(this.scope) !== false) {
        bounds.push({ workflow, permission, source: 'CEILING', when, waivable: false });
      }
    }
  }
}
