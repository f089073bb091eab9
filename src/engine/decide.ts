import { Case, type Gate, PASS } from './case.ts';
import { type Settlement, settleAsks } from './gates/approval.ts';
import { flowGate, governingPolicy, mayAskPerson } from './gates/flow.ts';
import { gridGate } from './gates/grid.ts';
import { limitDraws, limitsGate } from './gates/mail.ts';
import { onboardingGate } from './gates/onboarding.ts';
import { ruleFindings, runRules, thresholdDraws } from './gates/rules.ts';
import { agentGate, masterGate, pauseAllGate } from './gates/stops.ts';
import { toolGate } from './gates/tool.ts';
import type { Draw } from './meter.ts';
import { onTrial } from './offers.ts';
import type { Call, Finding, Outcome, Reason, ReasonCode, Snapshot, State, Verdict } from './types.ts';

const GATES = [
  'PAUSE_ALL',
  'AGENT',
  'MASTER',
  'TOOL',
  'ONBOARDING',
  'GRID',
  'FLOW',
  'BUDGET',
  'APPROVAL',
  'RULES',
] as const;

export type GateName = (typeof GATES)[number];

type Gates = readonly (readonly [GateName, Gate])[];

/** The gates whose answer does not depend on what earlier calls have used up. */
const STANDING: Gates = [
  ['PAUSE_ALL', pauseAllGate],
  ['AGENT', agentGate],
  ['MASTER', masterGate],
  ['TOOL', toolGate],
  ['ONBOARDING', onboardingGate],
  ['GRID', gridGate],
];

const BEFORE_APPROVAL: Gates = [...STANDING, ['FLOW', flowGate], ['BUDGET', limitsGate]];

export interface Step {
  gate: GateName;
  /** Null when an earlier gate had already refused. */
  outcome: Outcome | null;
  reasons: readonly Reason[];
}

/** Findings of one kind: the first refusal's, else the asks. */
function strongest(findings: readonly Finding[]) {
  const refusal = findings.find(({ outcome }) => outcome !== 'ASK');
  return refusal ? findings.filter(({ outcome }) => outcome === refusal.outcome) : findings;
}

const outcomeOf = (findings: readonly Finding[]): Outcome => findings[0]?.outcome ?? 'ALLOW';

const reasonsOf = (findings: readonly Finding[]) => findings.map(({ code, message }): Reason => ({ code, message }));

const step = (gate: GateName, findings: readonly Finding[]): Step => ({
  gate,
  outcome: outcomeOf(findings),
  reasons: reasonsOf(findings),
});

/** Which findings count. */
type Filter = (finding: Finding) => boolean;

const ALL: Filter = () => true;
const ENFORCED: Filter = ({ unenforced }) => !unenforced;
const ON_TRIAL: Filter = ({ unenforced, waivable }) => !unenforced && !waivable;

const inForce = ({ agent, now }: Case) => (onTrial(agent, now) ? ON_TRIAL : ENFORCED);

/** The first gate that refuses gives the outcome; asks are collected. */
function pass(c: Case, gates: Gates, counts: Filter, steps?: Step[]) {
  const asks: Finding[] = [];
  for (const [gate, examine] of gates) {
    let findings = examine(c);
    if (findings.length > 0) findings = strongest(findings.filter(counts));
    steps?.push(step(gate, findings));
    const outcome = outcomeOf(findings);
    if (outcome === 'ASK') asks.push(...findings);
    else if (outcome !== 'ALLOW') return findings;
  }
  return asks;
}

function settle(c: Case, counts: Filter, steps?: Step[]): Settlement {
  const findings = pass(c, BEFORE_APPROVAL, counts, steps);
  const outcome = outcomeOf(findings);
  const settlement = outcome === 'ASK' ? settleAsks(c, findings) : { findings };
  if (outcome === 'ASK' || outcome === 'ALLOW') steps?.push(step('APPROVAL', settlement.findings));
  return settlement;
}

const NO_FLOW: Verdict['flow'] = {};

function flowOf({ passage }: Case, outcome: Outcome): Verdict['flow'] {
  if (!passage) return NO_FLOW;
  const { findings, questions, change, remedy } = passage;
  const unenforced = findings[0]?.unenforced ? reasonsOf(findings) : undefined;
  return outcome === 'ALLOW' ? { questions, unenforced, change, remedy } : { questions, unenforced };
}

function verdictOf(c: Case, { findings, approvalId, grantId }: Settlement): Verdict {
  const outcome = outcomeOf(findings);
  return {
    outcome,
    reasons: reasonsOf(findings),
    wouldHaveBeen: null,
    workflow: c.workflow?.key ?? null,
    units: c.units,
    retryAt: outcome === 'LIMITED' ? Math.max(...findings.map(({ retryAt }) => retryAt ?? c.now)) : null,
    approvalId: approvalId ?? null,
    grantId: grantId ?? null,
    // Two limits on one meter charge it once.
    charges: outcome === 'ALLOW' ? limitDraws(c).filter(isFirstOnMeter) : [],
    fired: [],
    flowVersion: c.flowVersion?.number ?? null,
    flow: flowOf(c, outcome),
  };
}

const isFirstOnMeter = (draw: Draw, i: number, draws: Draw[]) =>
  draws.findIndex(({ meter }) => meter === draw.meter) === i;

export const STOPS = new Set<ReasonCode | undefined>([
  'ALL_PAUSED',
  'AGENT_PAUSED',
  'AGENT_KILLED',
  'AGENT_RETIRED',
  'SESSION_ENDED',
]);

/** Rules see every call of a running agent, refused or not, except the retries of one that waits for a person. */
function consultRules(c: Case, { findings, approvalId }: Settlement) {
  const outcome = outcomeOf(findings);
  if (STOPS.has(findings[0]?.code) || (outcome === 'ASK' && approvalId)) return undefined;
  c.scope.decision = { outcome, reasons: findings.map(({ code }) => code) };
  return runRules(c);
}

/** A rule's refusal gives the outcome unless an earlier gate has refused. */
function overruled(settlement: Settlement, refusal: readonly Finding[]): Settlement {
  const outcome = outcomeOf(settlement.findings);
  return refusal.length > 0 && (outcome === 'ALLOW' || outcome === 'ASK') ? { findings: refusal } : settlement;
}

/** `decide` for a case that is open already, and has its ceilings worked out. */
export function judge(c: Case, steps?: Step[]): Verdict {
  const counts = inForce(c);
  const settlement = settle(c, counts, steps);
  const ruling = consultRules(c, settlement);
  const refusal = ruling ? ruleFindings(ruling) : PASS;
  const verdict = verdictOf(c, overruled(settlement, refusal));
  if (ruling) {
    steps?.push(step('RULES', refusal));
    verdict.fired = ruling.fired;
    if (ruling.charges.length > 0) verdict.charges = [...verdict.charges, ...ruling.charges];
  }
  const isLenient = counts === ON_TRIAL || verdict.flow.unenforced;
  const strict = isLenient ? outcomeOf(overruled(settle(c, ALL), refusal).findings) : verdict.outcome;
  if (strict !== verdict.outcome) verdict.wouldHaveBeen = strict;
  return verdict;
}

/** What of the state a call's decision can depend on, so that only this is loaded. */
export interface Demand {
  call: Call;
  draws: readonly Draw[];
  mayAsk: boolean;
  /** The session's label and effects. */
  flow: boolean;
}

export function demandOf(c: Case): Demand {
  const policy = governingPolicy(c);
  return {
    call: c.call,
    draws: [...limitDraws(c), ...thresholdDraws(c)],
    mayAsk: c.bounds.some(({ permission }) => permission.effect === 'ASK') || (!!policy && mayAskPerson(policy)),
    flow: !!policy,
  };
}

/** May this call run? Pure: the caller supplies the facts and the time, and stores the result. */
export const decide = (snapshot: Snapshot, state: State, call: Call, now: number) =>
  judge(new Case(snapshot, state, call, now));

/** For the retry of an allowed call: the refusal that has come into force since, if any. */
export function reconsider(snapshot: Snapshot, state: State, call: Call, now: number) {
  const c = new Case(snapshot, state, call, now);
  const findings = pass(c, STANDING, inForce(c));
  const outcome = outcomeOf(findings);
  return outcome === 'DENY' || outcome === 'PAUSED' ? verdictOf(c, { findings }) : undefined;
}

/** The verdict of `decide`, with what each gate said. */
export function explain(snapshot: Snapshot, state: State, call: Call, now: number) {
  const steps: Step[] = [];
  const verdict = judge(new Case(snapshot, state, call, now), steps);
  const said = (gate: GateName) => steps.find((taken) => taken.gate === gate);
  return { ...verdict, steps: GATES.map((gate): Step => said(gate) ?? { gate, outcome: null, reasons: [] }) };
}

export type Explanation = ReturnType<typeof explain>;
