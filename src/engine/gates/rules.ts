import { sha256 } from '../../common/hash.ts';
import { getOrCreate, memoize, present } from '../../common/maps.ts';
import { type Case, PASS } from '../case.ts';
import { type Draw, fits } from '../meter.ts';
import { applies, type PolicyFacts } from '../onboarding.ts';
import {
  ACTIONS,
  type Compiled,
  type Firing,
  type Measure,
  type RuleFacts,
  refuses,
  type Threshold,
  type Usage,
} from '../rules.ts';
import type { AgentFacts, Charge, Finding } from '../types.ts';

/** Amounts are summed as whole numbers of this fraction, so that sums are exact. */
const SCALE: Record<Measure, number> = { COUNT: 1, TOKENS: 1, COST_USD: 1e9, ARGUMENT: 1e6 };

function amountOf({ measure, argument }: Threshold, c: Case, usage: Usage | undefined) {
  if (measure === 'COUNT') return 1;
  if (measure !== 'ARGUMENT') return (measure === 'TOKENS' ? usage?.tokens : usage?.costUsd) ?? 0;
  let value: unknown = c.call.arguments;
  for (const step of argument?.split('.') ?? []) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return 'missing';
    value = (value as Record<string, unknown>)[step];
  }
  return typeof value === 'number' ? value : 'failed';
}

/** An agent's meter for a rule. Its name is short, since each charge writes it to an index, and made once. */
const metersOf = memoize(({ id, epoch }: AgentFacts) => {
  const names = new Map<string, string>();
  const name = (meter: string) => Buffer.from(sha256(`${id} ${meter} ${epoch}`), 'hex').toString('base64url', 0, 15);
  return (meter: string) => getOrCreate(names, meter, name);
});

/** What a match adds to the agent's window. A negative amount makes no room. */
function drawOf({ meter }: Compiled, threshold: Threshold, c: Case, usage?: Usage) {
  const amount = amountOf(threshold, c, usage);
  if (typeof amount !== 'number') return amount;
  const scaled = (value: number) =>
    Math.min(Math.max(Math.round(value * SCALE[threshold.measure]), 0), Number.MAX_SAFE_INTEGER);
  const draw: Draw = {
    meter: metersOf(c.agent)(meter),
    units: scaled(amount),
    max: scaled(threshold.max),
    windowSeconds: threshold.windowSeconds,
    untimed: true,
  };
  return draw;
}

/** The most that a call, or with `usage` its result, could add to each threshold. */
export function thresholdDraws(c: Case, usage?: Usage) {
  const draws: Draw[] = [];
  for (const rule of c.snapshot.rules.candidates(c.scope, usage ? 'result' : 'call')) {
    const { threshold } = rule.facts;
    const draw = threshold && applies(rule.facts, c.agent.id) && drawOf(rule, threshold, c, usage);
    if (draw && typeof draw === 'object') draws.push(draw);
  }
  return draws;
}

export interface Ruling {
  /** Weakest action first. */
  fired: Firing[];
  /** The names of rules that could not be evaluated. */
  failed: string[];
  charges: Charge[];
}

/** Only a mandatory policy can be enforced by a refusal or a stop, and a policy can change after its rule is saved. */
const mayRefuse = ({ policyId }: RuleFacts, policies: readonly PolicyFacts[]) =>
  !policyId || policies.some(({ subject, enforcement }) => subject === policyId && enforcement === 'MANDATORY');

const COUNTED: Record<Measure, string> = { COUNT: 'matches', TOKENS: 'tokens', COST_USD: 'USD', ARGUMENT: 'in total' };

const describe = (threshold: Threshold | null, tool: string) =>
  threshold
    ? `More than ${threshold.max} ${COUNTED[threshold.measure]} in ${threshold.windowSeconds} seconds, at a call of ${tool}`
    : `Matched a call of ${tool}`;

/** Runs the rules on a call whose scope holds its outcome so far, or with `usage` on its result. */
export function runRules(c: Case, usage?: Usage): Ruling {
  const ruling: Ruling = { fired: [], failed: [], charges: [] };
  for (const rule of c.snapshot.rules.candidates(c.scope, usage ? 'result' : 'call')) {
    const { facts } = rule;
    if (!applies(facts, c.agent.id)) continue;
    let match: boolean | string | Draw = rule.condition.test(c.scope);
    if (match === true && facts.threshold) match = drawOf(rule, facts.threshold, c, usage);
    if (match === false || match === 'missing') continue;
    if (match === 'failed') {
      if (mayRefuse(facts, c.snapshot.policies)) ruling.failed.push(facts.name);
      continue;
    }
    if (typeof match === 'object') {
      ruling.charges.push(match);
      if (match.units === 0 || fits(present(c.state.meters.get(match.meter)), match)) continue;
    }
    ruling.fired.push({
      ruleId: facts.subject,
      name: facts.name,
      action: refuses(facts.action) && !mayRefuse(facts, c.snapshot.policies) ? 'ALERT' : facts.action,
      reason: describe(facts.threshold, c.call.tool),
    });
  }
  ruling.fired.sort((a, b) => ACTIONS.indexOf(a.action) - ACTIONS.indexOf(b.action));
  return ruling;
}

const CONSEQUENCE = {
  DENY_CALL: 'refuses this call; do not send it again as it is',
  PAUSE_AGENT: 'has paused this agent; stop and wait until a person resumes it',
  KILL_AGENT: 'has killed this agent; stop now',
};

const sentence = ({ name, action }: Firing) => `The rule "${name}" ${CONSEQUENCE[action as keyof typeof CONSEQUENCE]}.`;

/** The strongest action gives the outcome, and comes first among the reasons. */
export function ruleFindings({ fired, failed }: Ruling): readonly Finding[] {
  if (fired.length === 0 && failed.length === 0) return PASS;
  const refusing = fired.filter(({ action }) => refuses(action)).reverse();
  const outcome = refusing[0]?.action === 'PAUSE_AGENT' ? 'PAUSED' : 'DENY';
  const doubts = failed.map(
    (name) => `The rule "${name}" cannot be evaluated on this call; check the types of its arguments.`,
  );
  return [...refusing.map(sentence), ...doubts].map((message) => ({ outcome, code: 'RULE', message }));
}
