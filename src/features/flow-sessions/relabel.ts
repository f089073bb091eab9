import { and, eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { notFound } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { FlowPolicy, Label } from '../../engine/flow/index.ts';
import { collectionOf } from '../../engine/flow/lists.ts';
import { narrow } from '../../engine/flow/state.ts';
import type { Cause } from '../../engine/types.ts';
import { compileVersion } from '../flow/compiled.ts';
import { activeVersion } from '../flow/store.ts';
import { readOrganization } from '../organizations/store.ts';
import { sessions } from '../sessions/tables.ts';
import { appendStep, blame, freshFlow, readFlows, readVersions } from './store.ts';
import type { FlowStepKind } from './tables.ts';

/** A label in another policy's terms, and never wider: a rank that it lacks is its lowest, and a group nobody. */
function translate({ trust, audience }: Label, from: FlowPolicy, to: FlowPolicy): Label {
  // The session may have read data of any rank from its own upwards.
  const seen = from.trustChain.slice(from.trustChain.indexOf(trust));
  const lowest = to.trustChain.includes(trust) ? to.trustChain.find((rank) => seen.includes(rank)) : to.trustChain[0];
  const { groups, providers } = to.directory;
  const isKnown = (entry: string) =>
    !entry.startsWith('@') || groups.has(entry) || providers.has(collectionOf(entry)?.provider ?? '');
  return { trust: present(lowest), audience: audience.map((clause) => clause.filter(isKnown)) };
}

const named = (tx: Transaction, id: string) => and(eq(sessions.organizationId, tx.organizationId), eq(sessions.id, id));

async function open(tx: Transaction, id: string) {
  const [session] = await tx.db.select().from(sessions).where(named(tx, id));
  if (!session) throw notFound('session', id);
  const { internalDomains } = await readOrganization(tx.db, tx.organizationId);
  const version = present((await readVersions(tx, [session.flowVersionId])).get(session.flowVersionId));
  const policy = compileVersion(version, internalDomains);
  const flow = (await readFlows(tx, [id])).get(id) ?? freshFlow(policy);
  return { session, version, policy, flow, label: flow.trajectory.label, internalDomains };
}

interface Relabelling {
  kind: FlowStepKind;
  label: Label;
  causes: readonly Cause[];
  details?: object;
}

/** Effects stay as they are. The event makes every node read the session again. */
async function relabel(tx: Transaction, actor: Actor, opened: Awaited<ReturnType<typeof open>>, change: Relabelling) {
  const { session, flow, version } = opened;
  const { id: sessionId, agentId } = session;
  const { kind, label, causes, details } = change;
  appendStep(tx, flow, {
    sessionId,
    agentId,
    kind,
    decisionId: null,
    trajectory: { ...flow.trajectory, label },
    causes,
  });
  tx.record({
    type: 'SESSION_FLOW_CHANGED',
    actor,
    subjectId: sessionId,
    agentId,
    before: { version: version.number, label: opened.label },
    after: { version: version.number, label, kind, ...details },
  });
  await tx.flush();
}

/** Puts a session under the newest version, with a label no wider than its own or than a new session's. */
export async function moveToNewest(tx: Transaction, actor: Actor, sessionId: string) {
  const opened = await open(tx, sessionId);
  const newest = await activeVersion(tx);
  if (newest.id === opened.version.id) return opened.session;
  const policy = compileVersion(newest, opened.internalDomains);
  const label = narrow(policy, policy.startingLabel, translate(opened.label, opened.policy, policy));
  await tx.db.update(sessions).set({ flowVersionId: newest.id }).where(named(tx, sessionId));
  const { causes } = opened.flow;
  await relabel(tx, actor, opened, { kind: 'MOVED', label, causes, details: { version: newest.number } });
  return { ...opened.session, flowVersionId: newest.id };
}

/** Narrows a session's label by another session's, as when it inherits that one's context. It never widens. */
export async function copyLabel(tx: Transaction, actor: Actor, sessionId: string, fromSessionId: string) {
  const [opened, source] = [await open(tx, sessionId), await open(tx, fromSessionId)];
  const label = narrow(opened.policy, opened.label, translate(source.label, source.policy, opened.policy));
  if (label === opened.label) return;
  const causes = blame(opened.flow, label, `the label of ${fromSessionId}`);
  await relabel(tx, actor, opened, { kind: 'COPIED', label, causes, details: { fromSessionId } });
}

/** Widens the label to a new session's, so an agent's own word must never be enough to get here. */
export async function resetLabel(tx: Transaction, actor: Actor, sessionId: string) {
  const opened = await open(tx, sessionId);
  await relabel(tx, actor, opened, { kind: 'RESET', label: opened.policy.startingLabel, causes: [] });
}
