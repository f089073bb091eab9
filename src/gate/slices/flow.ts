import { distinct, present } from '../../common/maps.ts';
import type { Transaction } from '../../db/transaction.ts';
import { FlowError, settle } from '../../engine/flow/index.ts';
import type { Verdict } from '../../engine/types.ts';
import { nextDecisionId } from '../../features/decisions/store.ts';
import type { CallStatus, Decision, FlowRecord } from '../../features/decisions/tables.ts';
import { compileVersion } from '../../features/flow/compiled.ts';
import type { FlowPolicyVersion } from '../../features/flow/tables.ts';
import { answerAll, asker, type Reach } from '../../features/flow-sessions/externals.ts';
import { moveToNewest } from '../../features/flow-sessions/relabel.ts';
import {
  activeVersionId,
  appendStep,
  blame,
  freshFlow,
  OUTCOMES,
  readFlows,
  readVersions,
} from '../../features/flow-sessions/store.ts';
import type { CallJob, Deferral } from '../jobs.ts';
import type { Batch, Memory, Slice } from '../memory.ts';

/** An annotation, members and their ids, a sanitizer, those three again, and an authority. */
const MAX_ROUNDS = 8;

const policyOf = (memory: Memory, sessionId: string) =>
  memory.flowVersions.get(memory.sessions.get(sessionId)?.flowVersionId ?? '')?.policy;

/** A version that no longer loads refuses its own sessions' calls, and fails no batch. */
function tryCompile(version: FlowPolicyVersion, { internalDomains }: Memory) {
  try {
    return compileVersion(version, internalDomains);
  } catch (error) {
    if (error instanceof FlowError) return null;
    throw error;
  }
}

/** Puts these calls' standing sessions under the newest version. If it moved any, they must be loaded again. */
export async function moveStandingSessions(tx: Transaction, memory: Memory, calls: readonly CallJob[]) {
  let moved = false;
  for (const { sessionId, agentId, caller } of calls) {
    const session = memory.sessions.get(sessionId);
    // Without its policy, a label cannot be translated, and the gate refuses the call.
    if (!session?.standing || session.ended || session.agentId !== agentId || !policyOf(memory, sessionId)) continue;
    memory.newestFlowVersionId ??= await activeVersionId(tx);
    if (session.flowVersionId === memory.newestFlowVersionId) continue;
    try {
      await moveToNewest(tx, caller.actor, sessionId);
    } catch (error) {
      // The newest version no longer loads, so the last valid one goes on.
      if (error instanceof FlowError) continue;
      throw error;
    }
    memory.sessions.delete(sessionId);
    memory.flows.delete(sessionId);
    moved = true;
  }
  return moved;
}

/** What to ask before deciding again. After the last round the verdict stands, and it refuses. */
export function lackOf(memory: Memory, call: CallJob, { flow: { questions } }: Verdict): Deferral['lack'] {
  if (!questions || call.rounds >= MAX_ROUNDS) return undefined;
  return { questions, limits: present(policyOf(memory, call.sessionId)).limits };
}

export function inquire(reach: Reach, call: CallJob, { questions, limits }: NonNullable<Deferral['lack']>) {
  call.rounds++;
  call.answers ??= new Map();
  return answerAll(asker(reach, call.caller.organizationId, limits), questions, call.answers);
}

export function flowRecord({ served, witnessed }: CallJob, { flow: { change, unenforced, remedy } }: Verdict) {
  const effects = change?.effects.length ? change.effects : undefined;
  if (!served && !witnessed && !effects && !unenforced) return null;
  return {
    effects,
    unenforced,
    served: served || undefined,
    witnessed,
    inputSanitizer: remedy?.input?.sanitizer.name,
    outputSanitizer: remedy?.output?.name,
    withheld: remedy?.withhold || undefined,
  } satisfies FlowRecord;
}

export function settleEffects({ tx, memory }: Batch, { id, sessionId, agentId, flow }: Decision, status: CallStatus) {
  if (!flow?.effects) return;
  const before = present(memory.flows.get(sessionId));
  const trajectory = settle(before.trajectory, flow.effects, OUTCOMES[status]);
  if (trajectory === before.trajectory) return;
  memory.flows.set(
    sessionId,
    appendStep(tx, before, { sessionId, agentId, kind: 'RESULT', decisionId: id, trajectory }),
  );
}

export const flowSlice: Slice = {
  forget(memory, { type, subjectId }) {
    if (type === 'ORGANIZATION_UPDATED') memory.flowVersions.clear();
    if (type === 'FLOW_POLICY_CHANGED') memory.newestFlowVersionId = undefined;
    if (type === 'SESSION_FLOW_CHANGED') memory.flows.delete(subjectId);
  },

  async follow(db, memory, needs) {
    const ids = new Set<string>();
    for (const { sessionId } of needs) {
      const id = sessionId && memory.sessions.get(sessionId)?.flowVersionId;
      if (id && !memory.flowVersions.has(id)) ids.add(id);
    }
    if (ids.size === 0) return;
    for (const [id, version] of await readVersions({ db, organizationId: memory.organizationId }, [...ids])) {
      memory.flowVersions.set(id, { number: version.number, policy: tryCompile(version, memory) });
    }
  },

  async prepare(db, memory, demands) {
    const lacking = demands.filter(({ flow, call }) => flow && !memory.flows.has(call.sessionId));
    if (lacking.length === 0) return;
    const ids = distinct(lacking.map(({ call }) => call.sessionId));
    const changed = await readFlows({ db, organizationId: memory.organizationId }, ids);
    for (const id of ids) memory.flows.set(id, changed.get(id) ?? freshFlow(present(policyOf(memory, id))));
  },

  apply({ tx, memory }, { sessionId, agentId, tool }, { flow: { change } }) {
    if (!change) return;
    const { trajectory } = change;
    const before = present(memory.flows.get(sessionId));
    const decisionId = nextDecisionId(tx);
    const causes = blame(before, trajectory.label, `${tool} (${decisionId})`);
    const step = { sessionId, agentId, kind: 'CALL', decisionId, trajectory, causes } as const;
    memory.flows.set(sessionId, appendStep(tx, before, step));
  },
};
