import { authorize } from '../../auth/caller.ts';
import { present } from '../../common/maps.ts';
import { readClock } from '../../db/logs.ts';
import { budgetMeter } from '../../engine/gates/budget.ts';
import { type Limit, permissionOf } from '../../engine/grid.ts';
import { type Draw, type Meter, standing } from '../../engine/meter.ts';
import { batched } from '../../service/batched.ts';
import { readAgentFacts } from '../../service/facts.ts';
import { readMeters } from './store.ts';

export interface Budget {
  id: string;
  workflow: string;
  limit: Limit;
  source: 'DEFAULT' | 'OVERRIDE' | 'CEILING';
  when: string | null;
  used: number;
  remaining: number;
  nextFreeAt: Date | null;
}

type Bound = Pick<Budget, 'workflow' | 'limit' | 'source' | 'when'> & { draw: Draw };

/** Every limit that can bind each agent, with what is left of it. */
export const budgetsOf = batched(async (ctx, agentIds: readonly string[]) => {
  if (!ctx.caller.agentId) authorize(ctx.caller, 'permissions:read');
  const bounds = (await readAgentFacts(ctx, agentIds)).map(({ facts, agent }) =>
    [...facts.workflows.values()].flatMap((workflow) => {
      const source = agent.row.overrides.has(workflow.key) ? 'OVERRIDE' : 'DEFAULT';
      const own = { permission: permissionOf(agent.row, workflow), when: null };
      return [own, ...workflow.ceilings].flatMap(({ permission: { limit }, when }, i): Bound[] => {
        if (!limit) return [];
        const draw = { meter: budgetMeter(agent.id, workflow.key, when), units: 1, ...limit };
        return [{ workflow: workflow.key, limit, when, source: i === 0 ? source : 'CEILING', draw }];
      });
    }),
  );

  const now = await readClock(ctx.db);
  const meters = new Map<string, Meter>();
  await readMeters(
    ctx.db,
    ctx.caller.organizationId,
    meters,
    bounds.flat().map(({ draw }) => draw),
    now,
  );
  return bounds.map((own) =>
    own.map(
      ({ draw, ...bound }): Budget => ({
        ...bound,
        id: `${draw.meter} ${bound.source} ${draw.max}/${draw.windowSeconds}`,
        ...standing(present(meters.get(draw.meter)), draw, now),
      }),
    ),
  );
});
