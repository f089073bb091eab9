import { type Gate, PASS } from '../case.ts';
import { cellOf, MASTER, type Workflows } from '../grid.ts';
import type { AgentFacts, Finding, Stop } from '../types.ts';

const because = (stop: Stop | null) => (stop?.reason ? ` (${stop.reason})` : '');

function pausedWithAll(pauseAll: Stop | null): Finding | undefined {
  if (!pauseAll) return undefined;
  const message = `All agents are paused${because(pauseAll)}; stop and wait until a person resumes them.`;
  return { outcome: 'PAUSED', code: 'ALL_PAUSED', message };
}

function shutDown({ status, intervention }: AgentFacts): Finding | undefined {
  if (status === 'RETIRED') {
    return { outcome: 'DENY', code: 'AGENT_RETIRED', message: 'This agent is retired; stop for good.' };
  }
  if (status !== 'KILLED') return undefined;
  const message = `This agent was killed${because(intervention)}; stop now, since only a person can restart it.`;
  return { outcome: 'DENY', code: 'AGENT_KILLED', message };
}

function paused({ status, intervention }: AgentFacts): Finding | undefined {
  if (status !== 'PAUSED') return undefined;
  const message = `This agent is paused${because(intervention)}; stop and wait until a person resumes it.`;
  return { outcome: 'PAUSED', code: 'AGENT_PAUSED', message };
}

function masterDenied({ row }: AgentFacts, workflows: Workflows): Finding | undefined {
  const master = workflows.get(MASTER);
  const cell = master && cellOf(row, master);
  if (cell && cell.effective.effect !== 'DENY') return undefined;
  const message = `This agent may not run at all, because ${MASTER} is denied; stop and tell an administrator.`;
  return { outcome: 'DENY', code: cell?.source === 'CEILING' ? 'CEILING' : 'PERMISSION', message };
}

const SESSION_ENDED: Finding = {
  outcome: 'DENY',
  code: 'SESSION_ENDED',
  message: 'This session has ended; start a new one to go on.',
};

const only = (finding: Finding | undefined) => (finding ? [finding] : PASS);

export const pauseAllGate: Gate = ({ snapshot }) => only(pausedWithAll(snapshot.pauseAll));

export const agentGate: Gate = ({ agent, state, call }) =>
  only(shutDown(agent) ?? (state.sessions.get(call.sessionId)?.ended === false ? paused(agent) : SESSION_ENDED));

export const masterGate: Gate = ({ agent, snapshot }) => only(masterDenied(agent, snapshot.workflows));

/** Why the agent may not run at all, if so. A kill is named before a pause-all, since it outlasts it. */
export const whyStopped = (pauseAll: Stop | null, agent: AgentFacts, workflows: Workflows) =>
  shutDown(agent) ?? pausedWithAll(pauseAll) ?? paused(agent) ?? masterDenied(agent, workflows);
