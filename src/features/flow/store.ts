import { eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { present } from '../../common/maps.ts';
import type { Maybe } from '../../common/validate.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { STARTING_POLICY } from '../../engine/flow/index.ts';
import { history } from '../versions/store.ts';
import type { Version } from '../versions/tables.ts';
import { compile } from './compiled.ts';
import { OWN_BATTERY, SHIPPED } from './shipped.ts';
import { type FlowPolicyVersion, flowPolicyErrors, flowPolicyVersions } from './tables.ts';

/** The subject of every version: an organization has one flow policy. */
export const FLOW = 'flow';

export const flowHistory = history('FlowPolicyVersion', flowPolicyVersions);

export type FlowContent = Omit<FlowPolicyVersion, keyof Version | 'commit'>;

/** What new sessions start with. */
export const activeVersion = async (reader: { db: Db; organizationId: string }) =>
  present(await flowHistory.latest(reader, FLOW));

interface Saving {
  author: Actor;
  base?: FlowPolicyVersion;
  note: Maybe<string>;
  commit?: string | null;
}

export async function addFlowVersion(tx: Transaction, content: FlowContent, saving: Saving) {
  const { author, base, note, commit = null } = saving;
  const version = await flowHistory.add(tx, { subject: FLOW, base, author, note }, { ...content, commit });
  tx.record({
    type: 'FLOW_POLICY_CHANGED',
    actor: author,
    subjectId: version.id,
    before: base && { version: base.number },
    after: { version: version.number, note: version.note, ...(commit && { commit }) },
  });
  return version;
}

const starting = { source: STARTING_POLICY, batteries: [{ ...present(SHIPPED.get(OWN_BATTERY)), missing: [] }] };

export const startFlowPolicy = (tx: Transaction, author: Actor) =>
  addFlowVersion(
    tx,
    { ...starting, tests: [], effectiveSource: compile(starting).effectiveText() },
    { author, note: 'The starting policy' },
  );

export async function recordRefusal(tx: Transaction, actor: Actor, active: FlowPolicyVersion, error: string) {
  await tx.db
    .insert(flowPolicyErrors)
    .values({ organizationId: tx.organizationId, error })
    .onConflictDoUpdate({ target: flowPolicyErrors.organizationId, set: { error } });
  tx.record({ type: 'FLOW_POLICY_REFUSED', actor, subjectId: active.id, after: { error } });
}

export const clearRefusal = (tx: Transaction) =>
  tx.db.delete(flowPolicyErrors).where(eq(flowPolicyErrors.organizationId, tx.organizationId));
