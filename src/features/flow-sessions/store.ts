import { and, desc, eq } from 'drizzle-orm';
import { indexBy, present } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import {
  type CallOutcome,
  type FlowPolicy,
  type Label,
  sameLabel,
  start,
  type Trajectory,
} from '../../engine/flow/index.ts';
import type { Cause, SessionFlow } from '../../engine/types.ts';
import type { CallStatus } from '../decisions/tables.ts';
import { FLOW } from '../flow/store.ts';
import { flowPolicyVersions } from '../flow/tables.ts';
import { sessions } from '../sessions/tables.ts';
import { type FlowStep, flowSteps } from './tables.ts';

interface Reader {
  db: Db;
  organizationId: string;
}

/** Without the version's text, which can be long. */
export async function activeVersionId({ db, organizationId }: Reader) {
  const { id, subject, number } = flowPolicyVersions;
  const [active] = await db
    .select({ id })
    .from(flowPolicyVersions)
    .where(and(eq(flowPolicyVersions.organizationId, organizationId), eq(subject, FLOW)))
    .orderBy(desc(number))
    .limit(1);
  return present(active).id;
}

export async function readVersions({ db, organizationId }: Reader, ids: readonly string[]) {
  const rows = await db
    .select()
    .from(flowPolicyVersions)
    .where(and(eq(flowPolicyVersions.organizationId, organizationId), among(flowPolicyVersions.id, ids)));
  return indexBy(rows, ({ id }) => id);
}

export const OUTCOMES: Record<CallStatus, CallOutcome> = {
  SUCCEEDED: 'success',
  FAILED: 'failure',
  UNKNOWN: 'unknown',
};

export const freshFlow = (policy: FlowPolicy): SessionFlow => ({ number: 0, trajectory: start(policy), causes: [] });

/** The state of those sessions that have changed. It takes one index look-up each, however long their history. */
export async function readFlows({ db, organizationId }: Reader, sessionIds: readonly string[]) {
  const last = db
    .select({ number: flowSteps.number, trajectory: flowSteps.trajectory, causes: flowSteps.causes })
    .from(flowSteps)
    .where(and(eq(flowSteps.organizationId, organizationId), eq(flowSteps.sessionId, sessions.id)))
    .orderBy(desc(flowSteps.number))
    .limit(1)
    .as('last');
  const rows = await db
    .select({ id: sessions.id, number: last.number, trajectory: last.trajectory, causes: last.causes })
    .from(sessions)
    .crossJoinLateral(last)
    .where(and(eq(sessions.organizationId, organizationId), among(sessions.id, sessionIds)));
  return new Map<string, SessionFlow>(rows.map(({ id, ...flow }) => [id, flow]));
}

/** The last fall in trust explains every gap in it. Of the audience's narrowings, the first and the last two are kept. */
export function blame({ trajectory: { label }, causes }: SessionFlow, next: Label, by: string): readonly Cause[] {
  const about = (dimension: Cause['dimension']) => causes.filter((cause) => cause.dimension === dimension);
  const trust: Cause[] = next.trust === label.trust ? about('trust') : [{ dimension: 'trust', by }];
  if (sameLabel({ ...next, trust: label.trust }, label)) return [...trust, ...about('audience')];
  const earlier = about('audience').filter((_, i, all) => i === 0 || i === all.length - 1);
  return [...trust, ...earlier, { dimension: 'audience', by }];
}

type Change = Pick<FlowStep, 'sessionId' | 'agentId' | 'kind' | 'decisionId'> & {
  trajectory: Trajectory;
  causes?: readonly Cause[];
};

export function appendStep(tx: Transaction, before: SessionFlow, change: Change): SessionFlow {
  const number = before.number + 1;
  const step: FlowStep = {
    ...change,
    organizationId: tx.organizationId,
    number,
    id: `${change.sessionId}.${number}`,
    causes: change.causes ?? before.causes,
    createdAt: tx.now,
  };
  tx.append(flowSteps, step);
  return step;
}
