import { and, eq, isNotNull } from 'drizzle-orm';
import { z } from 'zod';
import { authorize, type Caller } from '../../../auth/caller.ts';
import { ApiError, notFound } from '../../../common/errors.ts';
import { present } from '../../../common/maps.ts';
import { displayName, type Maybe, optional, remark, text, validate, wholeNumber } from '../../../common/validate.ts';
import type { Db } from '../../../db/database.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { EVERY_AGENT, unacknowledged } from '../../../engine/onboarding.ts';
import { agentsUnder } from '../../../service/agents.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { resolveAudience } from '../../agents/store.ts';
import { agentsWhere } from '../../onboarding/cohorts.ts';
import type { Revision } from '../../versions/store.ts';
import { policyColumns, readPolicies } from '../read.ts';
import { type Draft, draftOf, policyHistory, savePolicy, wordingAfter } from '../store.ts';
import { type FullPolicyVersion, type Policy, policies } from '../tables.ts';
import { TEMPLATES } from '../templates.ts';
import { policyRows } from './queries.ts';

const MAX_POLICIES = 500;
const DEFAULT_PRIORITY = 100;

type PolicyInput = { [K in Exclude<keyof Draft, 'archived'>]?: Maybe<Draft[K]> };

const inputSchema = z.object({
  name: optional(displayName),
  content: optional(text(100_000).regex(/\S/, 'must not be empty')),
  priority: optional(wholeNumber(0, 1_000_000)),
});

const BLANK: Draft = {
  name: '',
  category: 'CUSTOM',
  enforcement: 'MANDATORY',
  content: '',
  appliesTo: [EVERY_AGENT],
  priority: DEFAULT_PRIORITY,
  archived: false,
};

async function applyInput(db: Db, caller: Caller, base: Draft, input: PolicyInput): Promise<Draft> {
  const { name = base.name, content = base.content, priority = base.priority } = validate(inputSchema, input);
  return {
    name,
    content,
    priority,
    category: input.category ?? base.category,
    enforcement: input.enforcement ?? base.enforcement,
    appliesTo: input.appliesTo ? await resolveAudience(db, caller, input.appliesTo) : base.appliesTo,
    archived: base.archived,
  };
}

async function makeRoom(tx: Transaction) {
  const live = and(eq(policies.organizationId, tx.organizationId), eq(policies.archived, false));
  if ((await tx.db.$count(policies, live)) >= MAX_POLICIES) {
    throw new ApiError('TOO_LARGE', `There can be ${MAX_POLICIES} policies in force. Archive some.`);
  }
}

export const createPolicy = (ctx: Context, input: PolicyInput) =>
  change(ctx, 'policies:update', async (tx) => {
    const draft = await applyInput(tx.db, ctx.caller, BLANK, input);
    await makeRoom(tx);
    return present(await savePolicy(tx, draft, { author: ctx.caller.actor }));
  });

async function revise(
  ctx: Context,
  id: string,
  revision: Revision,
  plan: (tx: Transaction, base: FullPolicyVersion) => Draft | Promise<Draft>,
) {
  const note = await remark(revision.note, 'note');
  return change(ctx, 'policies:update', async (tx) => {
    const base = await policyHistory.base(tx, id, revision);
    if (!base) throw notFound('policy', id);
    const draft = await plan(tx, base);
    if (base.archived && !draft.archived) await makeRoom(tx);
    return (await savePolicy(tx, draft, { author: ctx.caller.actor, base, note })) ?? policyRows.getIn(tx, id);
  });
}

export const updatePolicy = (ctx: Context, id: string, input: PolicyInput & Revision) =>
  revise(ctx, id, input, (tx, base) => applyInput(tx.db, ctx.caller, base, input));

export const archivePolicy = (ctx: Context, args: Revision & { id: string; archived?: Maybe<boolean> }) =>
  revise(ctx, args.id, args, (_, base) => ({ ...base, archived: args.archived ?? true }));

export const restorePolicy = (ctx: Context, args: Revision & { id: string; version: number }) =>
  revise(ctx, args.id, { ...args, note: args.note ?? `Restores version ${args.version}` }, async (tx) =>
    draftOf(await policyHistory.numbered(tx, args.id, args.version)),
  );

export const applyPolicyTemplates = (ctx: Context) =>
  change(ctx, 'policies:update', async (tx) => {
    const existing = await tx.db
      .select(policyColumns)
      .from(policies)
      .where(and(eq(policies.organizationId, tx.organizationId), isNotNull(policies.template)));
    const applied: Policy[] = [];
    for (const [template, facts] of Object.entries(TEMPLATES)) {
      const known = existing.find((policy) => policy.template === template);
      if (!known) await makeRoom(tx);
      applied.push(
        known ?? present(await savePolicy(tx, { ...BLANK, ...facts }, { author: ctx.caller.actor, template })),
      );
    }
    return applied;
  });

/** The agents that can act now, and could only read after the edit. Without an id, after creating such a policy. */
export async function agentsLimitedBy(ctx: Context, args: PageArgs & { policyId?: Maybe<string>; input: PolicyInput }) {
  const { db, caller } = ctx;
  const { organizationId } = caller;
  authorize(caller, 'policies:read');
  const base = args.policyId ? await policyHistory.latest({ db, organizationId }, args.policyId) : undefined;
  if (args.policyId && !base) throw notFound('policy', args.policyId);
  const draft = await applyInput(db, caller, base ?? BLANK, args.input);
  const edited = draft.archived
    ? []
    : [{ ...draft, subject: base?.subject ?? 'new', wording: wordingAfter(base, draft) }];
  const current = await readPolicies(db, organizationId);
  const limited = await agentsWhere(
    { db, organizationId },
    [...current, ...edited],
    ({ agentId, progress }) =>
      unacknowledged(current, agentId, progress).length === 0 && unacknowledged(edited, agentId, progress).length > 0,
  );
  return agentsUnder('policies:read').page(ctx, args, limited);
}
