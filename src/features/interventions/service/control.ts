import { authorize } from '../../../auth/caller.ts';
import { memoize } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import type { Event } from '../../../db/tables.ts';
import { whyStopped } from '../../../engine/gates/stops.ts';
import { MASTER, type Workflows } from '../../../engine/grid.ts';
import type { AgentStatus } from '../../../engine/types.ts';
import type { KnownAgent } from '../../../gate/memory.ts';
import type { Context } from '../../../service/context.ts';
import { type AgentInFacts, agentFacts, factsAfter } from '../../../service/facts.ts';
import { NO_AGENT } from '../../../streams/feed.ts';
import { agentOrSelf } from '../../agents/store.ts';
import { gridChangesIn } from '../../permissions/store.ts';
import { interventionIn, pauseInForce, readPauseAll, STATUS_AFTER } from '../store.ts';
import type { Intervention } from '../tables.ts';

export interface PauseAllState {
  organizationId: string;
  /** The latest pause-all or resume-all. */
  latest: Intervention | null;
}

export interface Control {
  agentId: string;
  mayRun: boolean;
  status: AgentStatus;
  pauseAll: PauseAllState;
  reason: string | null;
  intervention: Intervention | null;
}

/** What an agent's control depends on. */
interface Standing {
  agent: KnownAgent;
  workflows: Workflows;
  latest: Intervention | null;
}

/** One object for one state, so that its subscribers share one execution. */
const stateAfter = memoize(
  (latest: Intervention): PauseAllState => ({ organizationId: latest.organizationId, latest }),
);

export const pauseAllState = ({ caller }: Context, latest: Intervention | null): PauseAllState =>
  latest ? stateAfter(latest) : { organizationId: caller.organizationId, latest };

export const currentPauseAll = async (ctx: Context) =>
  pauseAllState(ctx, await readPauseAll(ctx.db, ctx.caller.organizationId));

/** The state may have been read after an event that the stream has yet to give. */
const isNewer = (intervention: Intervention, than: Intervention | null) =>
  intervention.sequence > (than?.sequence ?? 0);

export async function watchPauseAll(ctx: Context) {
  const log = await ctx.streams.events.follow(ctx, null, NO_AGENT);
  let state = await currentPauseAll(ctx);
  function changeAt(event: Event) {
    const intervention = interventionIn(event);
    if (!intervention || !isNewer(intervention, state.latest)) return undefined;
    state = stateAfter(intervention);
    return state;
  }
  return log.select(changeAt, [state]);
}

const standingOf = ({ facts, agent }: AgentInFacts): Standing => ({
  agent,
  workflows: facts.workflows,
  latest: facts.lastPauseAll,
});

function controlOf(ctx: Context, { agent, workflows, latest }: Standing): Control {
  const stop = whyStopped(pauseInForce(latest), agent, workflows);
  const own = stop?.code === 'AGENT_KILLED' || stop?.code === 'AGENT_PAUSED' ? agent.intervention : null;
  const intervention = stop?.code === 'ALL_PAUSED' ? latest : own;
  return {
    agentId: agent.id,
    mayRun: !stop,
    status: agent.status,
    pauseAll: pauseAllState(ctx, latest),
    reason: intervention ? intervention.reason : (stop?.message ?? null),
    intervention,
  };
}

export const currentControl = async (ctx: Context, agentId: string) =>
  controlOf(ctx, standingOf(await agentFacts(ctx, agentId)));

/** Whose master gate an event changed; the empty id stands for everybody. */
const masterChanges = memoize(
  (event: Event) =>
    new Set(
      gridChangesIn(event)
        .filter(({ kind, key }) => key === MASTER && kind !== 'TOOL' && kind !== 'SWITCH')
        .map(({ agentId }) => agentId),
    ),
);

/** Stops are taken from their events, so that none is skipped and none costs a read. */
function afterStop(standing: Standing, event: Event): Standing {
  const { agent, latest } = standing;
  if (event.type === 'AGENT_RETIRED') return { ...standing, agent: { ...agent, status: 'RETIRED' } };
  const intervention = interventionIn(event);
  if (!intervention) return standing;
  if (!intervention.agentId) return isNewer(intervention, latest) ? { ...standing, latest: intervention } : standing;
  const status = STATUS_AFTER[intervention.action];
  if (!status || agent.status === 'RETIRED' || !isNewer(intervention, agent.intervention)) return standing;
  return { ...standing, agent: { ...agent, status, intervention } };
}

const same = (a: Control, b: Control) =>
  a.mayRun === b.mayRun &&
  a.status === b.status &&
  a.pauseAll.latest === b.pauseAll.latest &&
  a.intervention === b.intervention;

export async function watchControl(ctx: Context, reference: Maybe<string>) {
  const { caller } = ctx;
  if (!caller.agentId) authorize(caller, 'agents:read');
  const agentId = await agentOrSelf(ctx.db, caller, reference);
  const log = await ctx.streams.events.follow(ctx, null, agentId);
  let standing = standingOf(await agentFacts(ctx, agentId));
  let control = controlOf(ctx, standing);
  function changeTo(given: Standing) {
    standing = given;
    const next = controlOf(ctx, standing);
    if (same(control, next)) return undefined;
    control = next;
    return control;
  }
  async function afterGridChange(event: Event) {
    const { facts, agent } = await factsAfter(ctx, event, agentId);
    return changeTo({ ...standing, workflows: facts.workflows, agent: { ...standing.agent, row: agent.row } });
  }
  const movesMaster = (event: Event) => masterChanges(event).has('') || masterChanges(event).has(agentId);
  return log.select(
    (event) => (movesMaster(event) ? afterGridChange(event) : changeTo(afterStop(standing, event))),
    [control],
  );
}
