import { and, eq, type SQL } from 'drizzle-orm';
import { authorize, callingAgent } from '../../../auth/caller.ts';
import type { Scope } from '../../../auth/scopes.ts';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { distinct, present } from '../../../common/maps.ts';
import { type Maybe, remark } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import type { Event } from '../../../db/tables.ts';
import type { Transaction } from '../../../db/transaction.ts';
import {
  applies,
  type OnboardingStatus,
  onboardingStatus,
  type Progress,
  unacknowledged,
} from '../../../engine/onboarding.ts';
import { readFacts } from '../../../gate/slices/index.ts';
import { agentsUnder } from '../../../service/agents.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { type AgentInFacts, agentFacts, factsAfter, refuseStopped } from '../../../service/facts.ts';
import { mapPage, type PageArgs, pageSize } from '../../../service/paging.ts';
import { agentOrSelf, refuseRetired, requireAgent } from '../../agents/store.ts';
import { forgetPolicies } from '../../memories/store.ts';
import { readPolicies } from '../../policies/read.ts';
import { type PolicyVersion, policyVersions } from '../../policies/tables.ts';
import { agentsWhere, serving } from '../cohorts.ts';
import { acknowledge, readAcknowledgements, saveProgress } from '../store.ts';

const MAX_AT_ONCE = 500;

export interface Onboarding {
  agentId: string;
  status: OnboardingStatus;
  pending: PolicyVersion[];
  recommended: PolicyVersion[];
}

const onboardingOf = (policies: readonly PolicyVersion[], agentId: string, progress: Progress): Onboarding => ({
  agentId,
  status: onboardingStatus(policies, agentId, progress),
  pending: unacknowledged(policies, agentId, progress),
  recommended: unacknowledged(policies, agentId, progress, 'RECOMMENDED'),
});

const fromFacts = ({ facts, agent }: AgentInFacts) => onboardingOf(facts.policies, agent.id, agent.progress);

export async function currentOnboarding(ctx: Context, agentId: string) {
  if (ctx.caller.agentId !== agentId) authorize(ctx.caller, 'policies:read');
  return fromFacts(await agentFacts(ctx, agentId));
}

async function inStatus({ db, caller: { organizationId } }: Context, status: OnboardingStatus, visible?: SQL) {
  const policies = await readPolicies(db, organizationId);
  return agentsWhere(
    { db, organizationId },
    policies,
    ({ agentId, progress }) => onboardingStatus(policies, agentId, progress) === status,
    visible,
  );
}

export async function listOnboardings(
  ctx: Context,
  args: PageArgs & { status?: Maybe<OnboardingStatus> },
  scope: Scope = 'policies:read',
) {
  const rows = agentsUnder(scope, true);
  const chosen = args.status ? await inStatus(ctx, args.status, rows.visible(ctx)) : serving;
  return mapPage(rows.page(ctx, args, chosen), async ({ id }) => fromFacts(await agentFacts(ctx, id)));
}

async function readStanding(tx: Transaction, agentId: string) {
  const facts = await readFacts(tx.db, tx.organizationId, [{ agentId }]);
  return { policies: facts.policies, progress: present(facts.agents.get(agentId)).progress };
}

const readVersions = (tx: Transaction, ids: readonly string[]) =>
  tx.db
    .select()
    .from(policyVersions)
    .where(and(eq(policyVersions.organizationId, tx.organizationId), among(policyVersions.id, ids)));

/** Initiating twice changes nothing. Afresh, it sets aside all that the agent has acknowledged. */
export const initiateOnboarding = (ctx: Context, reference: string, afresh: boolean) =>
  change(ctx, 'policies:update', async (tx) => {
    const { id } = refuseRetired(await requireAgent(tx.db, ctx.caller, reference));
    const { policies, progress } = await readStanding(tx, id);
    if (progress && !afresh) return onboardingOf(policies, id, progress);
    const type = progress ? 'ONBOARDING_REINITIATED' : 'ONBOARDING_INITIATED';
    tx.record({ type, actor: ctx.caller.actor, subjectId: id, agentId: id });
    await forgetPolicies(tx, id);
    return onboardingOf(policies, id, await saveProgress(tx, policies, id, { acknowledged: {}, completed: false }));
  });

export function acknowledgePolicies(ctx: Context, versionIds: readonly string[]) {
  const agentId = callingAgent(ctx.caller);
  if (versionIds.length > MAX_AT_ONCE) {
    throw new ApiError('TOO_LARGE', `Acknowledge at most ${MAX_AT_ONCE} versions at a time.`, 'versionIds');
  }
  return change(ctx, 'agent:act', async (tx) => {
    const { facts, agent } = await refuseStopped(tx, agentId);
    const [found, acknowledgementsOf] = await Promise.all([
      readVersions(tx, versionIds),
      readAcknowledgements(tx.db, tx.organizationId, [agentId]),
    ]);
    const versions = distinct(versionIds).map((id) => {
      const version = found.find((candidate) => candidate.id === id);
      if (!version || !applies(version, agentId)) throw notFound('policy version', id);
      if (!facts.policies.some((current) => current.id === id)) {
        throw new ApiError(
          'CONFLICT',
          `Version ${version.number} of "${version.name}" is no longer in force. Read what is pending now.`,
        );
      }
      return version;
    });
    // One that was forced can still be acknowledged by the agent itself.
    const own = new Set(
      acknowledgementsOf(agentId).flatMap(({ versionId, forcedReason }) => (forcedReason ? [] : versionId)),
    );
    const fresh = versions.filter(({ id }) => !own.has(id));
    if (fresh.length === 0) return fromFacts({ facts, agent });
    const added = await acknowledge(tx, ctx.caller.actor, agentId, fresh, null);
    return advance(tx, facts.policies, agentId, agent.progress, added);
  });
}

async function advance(
  tx: Transaction,
  policies: readonly PolicyVersion[],
  agentId: string,
  progress: Progress,
  added: Record<string, number>,
) {
  const next = { acknowledged: { ...progress?.acknowledged, ...added }, completed: progress?.completed ?? false };
  return onboardingOf(policies, agentId, await saveProgress(tx, policies, agentId, next));
}

export async function forceCompleteOnboarding(ctx: Context, reference: string, why: string) {
  const { actor } = ctx.caller;
  const reason = await remark(why, 'reason');
  return change(ctx, 'policies:update', async (tx) => {
    if (!reason) throw badInput('reason', 'must say why');
    const { id } = refuseRetired(await requireAgent(tx.db, ctx.caller, reference));
    const { policies, progress } = await readStanding(tx, id);
    const now = onboardingOf(policies, id, progress);
    if (now.status === 'COMPLETED') return now;
    tx.record({ type: 'ONBOARDING_FORCED', actor, subjectId: id, agentId: id, after: { reason } });
    const pending = await readVersions(
      tx,
      now.pending.map((version) => version.id),
    );
    return advance(tx, policies, id, progress, await acknowledge(tx, actor, id, pending, reason));
  });
}

/** One event tells all the stale agents, however many they are. */
export async function checkPolicyChanges(ctx: Context, args: PageArgs) {
  const { actor, organizationId } = ctx.caller;
  pageSize(args);
  await change(ctx, 'policies:update', async (tx) =>
    tx.record({ type: 'RENEWAL_REQUESTED', actor, subjectId: organizationId }),
  );
  return listOnboardings(ctx, { ...args, status: 'NEEDS_RENEWAL' }, 'policies:update');
}

const MATTERS = new Set<Event['type']>([
  'POLICY_CREATED',
  'POLICY_CHANGED',
  'POLICY_ACKNOWLEDGED',
  'ONBOARDING_INITIATED',
  'ONBOARDING_REINITIATED',
  'ONBOARDING_FORCED',
  'RENEWAL_REQUESTED',
]);

const gist = ({ status, pending, recommended }: Onboarding) =>
  [status, ...[...pending, ...recommended].map(({ id }) => id)].join();

export async function watchOnboarding(ctx: Context, reference: Maybe<string>) {
  if (!ctx.caller.agentId) authorize(ctx.caller, 'policies:read');
  const agentId = await agentOrSelf(ctx.db, ctx.caller, reference);
  const log = await ctx.streams.events.follow(ctx, null, agentId);
  let current = await currentOnboarding(ctx, agentId);
  return (async function* () {
    yield current;
    for await (const page of log.pages()) {
      const last = page.findLast(({ type }) => MATTERS.has(type));
      if (!last) continue;
      const next = fromFacts(await factsAfter(ctx, last, agentId));
      const reminded = next.pending.length > 0 && page.some(({ type }) => type === 'RENEWAL_REQUESTED');
      if (!reminded && gist(next) === gist(current)) continue;
      current = next;
      yield current;
    }
  })();
}
