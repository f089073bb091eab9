import { and, desc, eq, isNull } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { memoize, present } from '../../common/maps.ts';
import type { Db } from '../../db/database.ts';
import type { Event } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { AgentStatus } from '../../engine/types.ts';
import { refuseRetired, saveAgent } from '../agents/store.ts';
import type { Agent } from '../agents/tables.ts';
import { cancelApprovals } from '../approvals/store.ts';
import { approvals } from '../approvals/tables.ts';
import { revokeGrants } from '../grants/store.ts';
import { grants } from '../grants/tables.ts';
import { endSessions } from '../sessions/store.ts';
import { sessions } from '../sessions/tables.ts';
import { type Action, type Intervention, interventions, type Severity } from './tables.ts';

export type AgentAction = 'PAUSE' | 'RESUME' | 'KILL' | 'RESTART';

export const STATUS_AFTER: Partial<Record<Action, AgentStatus>> = {
  PAUSE: 'PAUSED',
  KILL: 'KILLED',
  RESUME: 'ACTIVE',
  RESTART: 'ACTIVE',
};

const SEVERITY: Partial<Record<Action, Severity>> = {
  PAUSE: 'HIGH',
  KILL: 'CRITICAL',
  PAUSE_ALL: 'CRITICAL',
  RESUME: 'LOW',
  RESTART: 'LOW',
  RESUME_ALL: 'LOW',
};

export interface Cause {
  actor: Actor;
  reason: string | null;
}

type Facts = Omit<Intervention, 'organizationId' | 'sequence' | 'id' | 'agentId' | 'actor' | 'createdAt'>;

const BY_A_PERSON = {
  ruleId: null,
  ruleVersionId: null,
  policyId: null,
  decisionId: null,
  silencedBy: null,
  silencedBefore: 0,
};

/** An intervention's event holds all of it, so streams need no further read. */
export const interventionIn = memoize((event: Event): Intervention | null => {
  if (event.type !== 'INTERVENTION') return null;
  const { organizationId, sequence, subjectId, agentId, actor, createdAt } = event;
  const facts = event.after as Facts;
  const cooldownUntil = facts.cooldownUntil ? new Date(facts.cooldownUntil) : null;
  return {
    ...BY_A_PERSON,
    ...facts,
    cooldownUntil,
    organizationId,
    sequence,
    id: subjectId,
    agentId,
    actor,
    createdAt,
  };
});

export function recordIntervention(
  tx: Transaction,
  action: Action,
  agent: Pick<Agent, 'id' | 'status'> | null,
  { actor, reason }: Cause,
  ofRule?: Omit<Facts, 'action' | 'reason'>,
) {
  const after = { action, severity: SEVERITY[action], reason, ...ofRule };
  const before = agent && { status: agent.status };
  const subjectId = newId('Intervention');
  const event = tx.record({ type: 'INTERVENTION', actor, subjectId, agentId: agent?.id ?? null, before, after });
  const intervention = present(interventionIn(event));
  tx.append(interventions, intervention);
  return intervention;
}

/** The latest pause-all or resume-all. */
export async function readPauseAll(db: Db, organizationId: string): Promise<Intervention | null> {
  const [latest] = await db
    .select()
    .from(interventions)
    .where(and(eq(interventions.organizationId, organizationId), isNull(interventions.agentId)))
    .orderBy(desc(interventions.agentId), desc(interventions.sequence))
    .limit(1);
  return latest ?? null;
}

export const pauseInForce = (latest: Intervention | null) => (latest?.action === 'PAUSE_ALL' ? latest : null);

/** Returns the latest pause-all or resume-all. Asking for the state in force records nothing. */
export async function setPauseAll(tx: Transaction, paused: boolean, cause: Cause) {
  const latest = await readPauseAll(tx.db, tx.organizationId);
  if (paused === (pauseInForce(latest) !== null)) return latest;
  return recordIntervention(tx, paused ? 'PAUSE_ALL' : 'RESUME_ALL', null, cause);
}

/** Ends all that an agent has under way. */
export async function windUp(tx: Transaction, actor: Actor, agentId: string) {
  await cancelApprovals(tx, actor, eq(approvals.agentId, agentId));
  await revokeGrants(tx, actor, eq(grants.agentId, agentId));
  await endSessions(tx, eq(sessions.agentId, agentId));
}

/** Sets the agent's status, for a person's intervention and a rule's alike. */
export async function takeEffect(tx: Transaction, { id, action, agentId, actor }: Intervention) {
  await saveAgent(tx, present(agentId), { status: present(STATUS_AFTER[action]), interventionId: id });
  if (action === 'KILL') await windUp(tx, actor, present(agentId));
}

/** Pauses, resumes, kills or restarts. Asking for the state in force returns the intervention that set it. */
export async function intervene(tx: Transaction, agent: Agent, action: AgentAction, cause: Cause) {
  refuseRetired(agent);
  if (agent.status === 'KILLED' && action === 'RESUME') {
    throw new ApiError('CONFLICT', `The agent ${agent.handle} was killed; only restartAgent brings it back.`);
  }
  const status = agent.status === 'KILLED' && action === 'PAUSE' ? 'KILLED' : present(STATUS_AFTER[action]);
  if (status === agent.status && agent.interventionId) {
    const [inForce] = await tx.db
      .select()
      .from(interventions)
      .where(and(eq(interventions.organizationId, tx.organizationId), eq(interventions.id, agent.interventionId)));
    return present(inForce);
  }
  const intervention = recordIntervention(tx, action, agent, cause);
  await takeEffect(tx, intervention);
  return intervention;
}
