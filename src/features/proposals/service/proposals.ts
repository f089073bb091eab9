import { and, eq } from 'drizzle-orm';
import { authorize, holds } from '../../../auth/caller.ts';
import { ApiError, badInput } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { present } from '../../../common/maps.ts';
import { maskText } from '../../../common/secrets.ts';
import { displayName, type Maybe, remark, validate } from '../../../common/validate.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { change } from '../../../service/change.ts';
import { collection, matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { FLOW, flowHistory } from '../../flow/store.ts';
import { GRID } from '../../permissions/entries.ts';
import { editGrid, gridHistory } from '../../permissions/store.ts';
import { checkAndSave } from '../../rules/service.ts';
import { ruleHistory } from '../../rules/store.ts';
import { enlistTools } from '../../tools/service/edits.ts';
import { type Draft, draftSchema, PART_SCOPES, scopesFor } from '../draft.ts';
import { type ProposalStatus, proposals } from '../tables.ts';
import { type Assessment, assessDraft } from './assess.ts';
import { faultsError, planDraft } from './plan.ts';
import { noteFor, submitFlowChange } from './submit-flow.ts';

export type Proposal = typeof proposals.$inferSelect & { draft: Draft; assessment: Omit<Assessment, 'base'> };

export const proposalRows = collection<Proposal>({
  noun: 'proposal',
  table: proposals,
  scope: 'proposals:read',
  orderBy: 'id',
  newestFirst: true,
});

export const listProposals = (ctx: Context, args: PageArgs & { status?: Maybe<ProposalStatus> }) =>
  proposalRows.page(ctx, args, matching(proposals.status, args.status));

/** Stores a draft with its assessment. Unless `onlyValid`, one with faults is kept too, but cannot be approved. */
export async function createProposal(
  ctx: Context,
  input: { title: string; rationale?: Maybe<string>; draft: unknown; since?: Maybe<Date> },
  { onlyValid = false } = {},
) {
  const { actor, organizationId } = ctx.caller;
  authorize(ctx.caller, 'proposals:create');
  const title = await maskText(validate(displayName, input.title, 'title'));
  const rationale = await remark(input.rationale, 'rationale');
  const draft = validate(draftSchema, input.draft, 'draft');
  if (scopesFor(draft).length === 0) throw badInput('draft', 'needs at least one of grid, rules and flow');
  const { base, ...assessment } = await assessDraft(ctx, draft, input.since);
  if (onlyValid && assessment.faults.length > 0) throw faultsError(assessment.faults);
  return change(ctx, 'proposals:create', async (tx) => {
    const id = newId('Proposal');
    const content = { organizationId, id, title, rationale, draft, assessment, base, author: actor, createdAt: tx.now };
    const [proposal] = await tx.db
      .insert(proposals)
      .values({ ...content, status: 'OPEN' })
      .returning();
    tx.record({ type: 'PROPOSAL_CREATED', actor, subjectId: id, after: { title } });
    return proposal as Proposal;
  });
}

type Reader = Pick<Transaction, 'db' | 'organizationId'>;

function versioned(subject: string) {
  if (subject === GRID) return { name: 'The grid', history: gridHistory };
  if (subject === FLOW) return { name: 'The flow policy', history: flowHistory };
  return { name: `The rule ${subject}`, history: ruleHistory };
}

function requireOpen({ status }: Proposal) {
  if (status !== 'OPEN') throw new ApiError('CONFLICT', `This proposal is already ${status.toLowerCase()}.`);
}

async function requireCurrent(reader: Reader, proposal: Proposal) {
  requireOpen(proposal);
  for (const [subject, number] of Object.entries(proposal.base)) {
    const { name, history } = versioned(subject);
    const latest = present(await history.latest(reader, subject)).number;
    if (latest !== number) {
      throw new ApiError('CONFLICT', `${name} has moved from version ${number} to ${latest}. Propose the draft again.`);
    }
  }
}

async function answer(
  tx: Transaction,
  { caller }: Context,
  { id, title }: Proposal,
  status: 'APPROVED' | 'REJECTED',
  comment: string | null,
) {
  const [proposal] = await tx.db
    .update(proposals)
    .set({ status, comment, answeredBy: caller.actor, answeredAt: tx.now })
    .where(and(eq(proposals.organizationId, tx.organizationId), eq(proposals.id, id)))
    .returning();
  tx.record({ type: `PROPOSAL_${status}`, actor: caller.actor, subjectId: id, after: { title, comment } });
  return proposal as Proposal;
}

/** Only someone who could make each of its changes may answer a proposal. */
async function answerable({ db, caller }: Context, id: string) {
  const possible = Object.values(PART_SCOPES);
  if (!possible.some((scope) => holds(caller, scope))) {
    throw new ApiError('FORBIDDEN', `This needs at least one of the scopes ${possible.join(', ')}.`);
  }
  const proposal = await proposalRows.getIn({ db, organizationId: caller.organizationId }, id);
  const scopes = scopesFor(proposal.draft);
  for (const scope of scopes) authorize(caller, scope);
  return { proposal, scope: present(scopes[0]) };
}

/** Applies every part in one transaction. The draft is checked again, with the approver's scopes. */
export async function approveProposal(ctx: Context, args: { id: string; comment?: Maybe<string> }) {
  const { actor, organizationId } = ctx.caller;
  const { proposal, scope } = await answerable(ctx, args.id);
  const { draft, assessment } = proposal;
  const comment = await remark(args.comment, 'comment');
  await requireCurrent({ db: ctx.db, organizationId }, proposal);
  if (assessment.faults.length > 0) throw faultsError(assessment.faults);
  const plan = await planDraft(ctx, draft);
  if (plan.faults.length > 0 || plan.diff !== assessment.diff) {
    const cause = plan.faults[0]?.message ?? 'Its diff would be another.';
    throw new ApiError('CONFLICT', `Something that this proposal refers to has changed. ${cause}`);
  }
  const note = noteFor(proposal);
  const commit = (writeFlow?: (tx: Transaction) => Promise<unknown>) =>
    change(ctx, scope, async (tx) => {
      await requireCurrent(tx, await proposalRows.getIn(tx, proposal.id));
      if (draft.grid) {
        await enlistTools(tx, actor, draft.grid.tools ?? []);
        await editGrid(tx, actor, plan.grid, { note });
      }
      for (const { rule, base } of plan.rules) await checkAndSave(tx, rule, { author: actor, base, note });
      await writeFlow?.(tx);
      return answer(tx, ctx, proposal, 'APPROVED', comment);
    });
  return plan.flow ? submitFlowChange(ctx, plan.flow, proposal, commit) : commit();
}

export async function rejectProposal(ctx: Context, args: { id: string; comment?: Maybe<string> }) {
  const { proposal, scope } = await answerable(ctx, args.id);
  const comment = await remark(args.comment, 'comment');
  return change(ctx, scope, async (tx) => {
    requireOpen(await proposalRows.getIn(tx, proposal.id));
    return answer(tx, ctx, proposal, 'REJECTED', comment);
  });
}
