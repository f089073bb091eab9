import { Case } from './case.ts';
import { runRules, thresholdDraws } from './gates/rules.ts';
import type { Usage } from './rules.ts';
import type { Call, Snapshot, State } from './types.ts';

/** An allowed call, as it was logged, with what came of it. */
export interface Ending {
  call: Call;
  usage: Usage;
}

export const resultDraws = (snapshot: Snapshot, state: State, { call, usage }: Ending, now: number) =>
  thresholdDraws(new Case(snapshot, state, call, now), usage);

/** Runs the rules on results. The call has run, so a rule that cannot be evaluated does nothing. */
export function judgeResult(snapshot: Snapshot, state: State, { call, usage }: Ending, now: number) {
  const c = new Case(snapshot, state, call, now);
  c.scope.decision = { outcome: 'ALLOW', reasons: [] };
  c.scope.result = usage;
  return runRules(c, usage);
}
