import { sha256 } from '../../common/hash.ts';
import { present } from '../../common/maps.ts';
import type { Bound, Case } from '../case.ts';
import { type Limit, MASTER } from '../grid.ts';
import { type Draw, fits, fitsAt, type Meter } from '../meter.ts';
import type { Finding } from '../types.ts';

/** The limit is no part of the name, so editing it refills nothing. */
export const budgetMeter = (agentId: string, workflow: string, when: string | null) =>
  when === null ? `${agentId} ${workflow}` : `${agentId} ${workflow} ${sha256(when).slice(0, 16)}`;

function drawOf({ agent, units }: Case, { workflow, when }: Bound, { max, windowSeconds }: Limit): Draw {
  return {
    meter: budgetMeter(agent.id, workflow.key, when),
    units: workflow.key === MASTER ? 1 : units,
    max,
    windowSeconds,
  };
}

/** What the call takes from each limit that binds it, if it is allowed. */
export function budgetDraws(c: Case, bounds = c.bounds) {
  const draws: Draw[] = [];
  for (const bound of bounds) if (bound.permission.limit) draws.push(drawOf(c, bound, bound.permission.limit));
  return draws;
}

/** Why the draw does not fit, if it does not. */
export function shortfall(meter: Meter, draw: Draw, subject: string, now: number): Finding | undefined {
  if (fits(meter, draw)) return undefined;
  const limit = `the limit for ${subject} of ${draw.max} in ${draw.windowSeconds} seconds`;
  if (draw.units > draw.max) {
    const advice = draw.max > 0 ? 'send it to fewer recipients' : 'do not retry';
    const message = `This call counts for ${draw.units}, which can never fit ${limit}; ${advice}.`;
    return { outcome: 'DENY', code: 'BUDGET', message };
  }
  const retryAt = fitsAt(meter, draw, now);
  const message = `This call does not fit ${limit}; try again at ${new Date(retryAt).toISOString()}.`;
  return { outcome: 'LIMITED', code: 'BUDGET', message, retryAt };
}

export function budgetGate(c: Case, bounds = c.bounds) {
  const findings: Finding[] = [];
  for (const bound of bounds) {
    const { permission, workflow, waivable } = bound;
    if (!permission.limit) continue;
    const draw = drawOf(c, bound, permission.limit);
    const lack = shortfall(present(c.state.meters.get(draw.meter)), draw, workflow.key, c.now);
    if (lack?.outcome === 'DENY') findings.unshift({ ...lack, waivable });
    else if (lack) findings.push({ ...lack, waivable });
  }
  return findings;
}
