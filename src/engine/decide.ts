import { Case, type Gate } from './case.ts';
import { budgetGate } from './gates/budget.ts';
import { gridGate } from './gates/grid.ts';
import { agentGate, masterGate, pauseAllGate } from './gates/stops.ts';
import { toolGate } from './gates/tool.ts';
import { cellOf, MASTER } from './grid.ts';
import type { AgentFacts, Call, Finding, Outcome, Reason, Snapshot, State, Verdict } from './types.ts';

export type GateName = 'PAUSE_ALL' | 'AGENT' | 'MASTER' | 'TOOL' | 'GRID' | 'BUDGET';

type Gates = readonly (readonly [GateName, Gate])[];

/** The gates whose answer does not depend on what earlier calls have used up. */
const STANDING: Gates = [
  ['PAUSE_ALL', pauseAllGate],
  ['AGENT', agentGate],
  ['MASTER', masterGate],
  ['TOOL', toolGate],
  ['GRID', gridGate],
];

const ALL: Gates = [...STANDING, ['BUDGET', budgetGate]];

export interface Step {
  gate: GateName;
  /** Null when an earlier gate had already refused. */
  outcome: Outcome | null;
  reasons: readonly Reason[];
}

const onTrial = ({ trialUntil }: AgentFacts, now: number) => trialUntil !== null && trialUntil.getTime() > now;

/** Findings of one kind: the first refusal's, else the asks. */
function strongest(findings: readonly Finding[]) {
  const refusal = findings.find(({ outcome }) => outcome !== 'ASK');
  return refusal ? findings.filter(({ outcome }) => outcome === refusal.outcome) : findings;
}

const outcomeOf = (findings: readonly Finding[]): Outcome => findings[0]?.outcome ?? 'ALLOW';

const reasonsOf = (findings: readonly Finding[]) => findings.map(({ code, message }): Reason => ({ code, message }));

/** The first gate that refuses gives the outcome; asks are collected. */
function pass(c: Case, gates: Gates, waive: boolean, steps?: Step[]) {
  const asks: Finding[] = [];
  for (const [gate, examine] of gates) {
    let findings = examine(c);
    if (findings.length > 0) findings = strongest(waive ? findings.filter(({ waivable }) => !waivable) : findings);
    const outcome = outcomeOf(findings);
    steps?.push({ gate, outcome, reasons: reasonsOf(findings) });
    if (outcome === 'ASK') asks.push(...findings);
    else if (outcome !== 'ALLOW') return findings;
  }
  return asks;
}

function judge(c: Case, gates: Gates, steps?: Step[]): Verdict {
  const trial = onTrial(c.agent, c.now);
  const findings = pass(c, gates, trial, steps);
  const outcome = outcomeOf(findings);
  const strict = trial ? outcomeOf(pass(c, gates, false)) : outcome;
  return {
    outcome,
    reasons: reasonsOf(findings),
    wouldHaveBeen: strict === outcome ? null : strict,
    workflow: c.workflow?.key ?? null,
    units: c.units,
  };
}

/** May this call run? Pure: the caller supplies the facts and the time, and stores the result. */
export const decide = (snapshot: Snapshot, state: State, call: Call, now: number) =>
  judge(new Case(snapshot, state, call, now), ALL);

/** For the retry of an allowed call: the refusal that has come into force since, if any. */
export function reconsider(snapshot: Snapshot, state: State, call: Call, now: number) {
  const verdict = judge(new Case(snapshot, state, call, now), STANDING);
  return verdict.outcome === 'DENY' || verdict.outcome === 'PAUSED' ? verdict : undefined;
}

/** The verdict of `decide`, with what each gate said. */
export function explain(snapshot: Snapshot, state: State, call: Call, now: number) {
  const steps: Step[] = [];
  const verdict = judge(new Case(snapshot, state, call, now), ALL, steps);
  return { ...verdict, steps: ALL.map(([gate], i): Step => steps[i] ?? { gate, outcome: null, reasons: [] }) };
}

export type Explanation = ReturnType<typeof explain>;

/** The workflows whose tools are worth offering to the agent: those not denied outright. */
export function offeredWorkflows({ workflows }: Snapshot, agent: AgentFacts, now: number) {
  const open = [...workflows.values()].filter((workflow) => {
    const waived = onTrial(agent, now) && workflow.key !== MASTER;
    return waived
      ? !workflow.ceilings.some(({ when, permission }) => when === null && permission.effect === 'DENY')
      : cellOf(agent.row, workflow).effective.effect !== 'DENY';
  });
  const keys = open.map(({ key }) => key);
  return keys.includes(MASTER) ? keys : [];
}
