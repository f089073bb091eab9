import { and, eq, isNotNull } from 'drizzle-orm';
import { z } from 'zod';
import { authorize, type Caller, callingAgent } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { distinct, indexBy } from '../../common/maps.ts';
import { identifier, type Maybe, validate, wholeNumber } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import { inPeriod, type Period } from '../../db/logs.ts';
import type { Outcome } from '../../engine/types.ts';
import { dryRun } from '../../gate/dry-run.ts';
import type { CallInput } from '../../gate/jobs.ts';
import { batched } from '../../service/batched.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { agentOrSelf, optionalAgentId } from '../agents/store.ts';
import { decisionColumns } from './store.ts';
import { type CallStatus, type Decision, decisions, NANOS_PER_USD, results } from './tables.ts';

const MAX_CALLS_AT_ONCE = 100;

export const decisionRows = collection<Decision>({
  noun: 'decision',
  table: decisions,
  columns: decisionColumns,
  scope: 'decisions:read',
  own: (agentId) => eq(decisions.agentId, agentId),
  orderBy: 'sequence',
  newestFirst: true,
  hasLogIds: true,
});

export const check = ({ gate, caller }: Context, input: CallInput) => gate.check(caller, input);

/** An invalid call takes its error in its place, and the others are decided. */
export function checkMany({ gate, caller }: Context, inputs: readonly CallInput[]) {
  callingAgent(caller);
  if (inputs.length > MAX_CALLS_AT_ONCE) {
    throw new ApiError('TOO_LARGE', `Send at most ${MAX_CALLS_AT_ONCE} calls at a time.`, 'inputs');
  }
  return gate.checkInOrder(caller, inputs);
}

const reportSchema = z.object({
  decisionId: identifier,
  tokens: wholeNumber(0, 2 ** 31 - 1).nullish(),
  costUsd: z.number().min(0, 'must not be negative').max(1e6, 'must be at most a million').nullish(),
});

export function reportResult({ gate, caller }: Context, input: z.input<typeof reportSchema> & { status: CallStatus }) {
  const { decisionId, tokens = null, costUsd = null } = validate(reportSchema, input);
  const costNanos = costUsd === null ? null : Math.round(costUsd * NANOS_PER_USD);
  return gate.report(caller, { decisionId, status: input.status, tokens, costNanos });
}

export async function explainCall(
  ctx: Context,
  input: { agentId?: Maybe<string>; sessionId?: Maybe<string>; tool: string; arguments?: unknown },
) {
  const { db, caller } = ctx;
  if (!caller.agentId) authorize(caller, 'permissions:read');
  return dryRun(ctx, caller, await agentOrSelf(db, caller, input.agentId), input);
}

interface LiveFilter {
  agentId?: Maybe<string>;
  sessionId?: Maybe<string>;
  tool?: Maybe<string>;
  outcome?: Maybe<Outcome>;
}

export async function listDecisions(ctx: Context, args: PageArgs & LiveFilter & Period & { waived?: Maybe<boolean> }) {
  const { outcome } = args;
  return decisionRows.page(
    ctx,
    args,
    matching(decisions.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
    matching(decisions.sessionId, args.sessionId),
    matching(decisions.toolName, args.tool),
    matching(decisions.outcome, outcome),
    whether(args.waived, isNotNull(decisions.wouldHaveBeen)),
    inPeriod(decisions, ctx.caller.organizationId, args),
  );
}

export async function followDecisions(ctx: Context, args: LiveFilter & { after?: Maybe<string> }) {
  decisionRows.visible(ctx);
  const { sessionId, tool, outcome } = args;
  const agentId = (await optionalAgentId(ctx.db, ctx.caller, args.agentId)) ?? ctx.caller.agentId;
  const log = await ctx.streams.decisions.follow(ctx, args.after, agentId);
  return log.select(
    (decision) =>
      (!sessionId || decision.sessionId === sessionId) &&
      (!tool || decision.toolName === tool) &&
      (!outcome || decision.outcome === outcome) &&
      decision,
  );
}

/** The server may have added to a served call's arguments what its agent was not allowed to read, as for a reply. */
const isHiddenFrom = ({ agentId }: Caller, { flow }: Pick<Decision, 'flow'>) =>
  agentId !== null && flow?.served === true;

export const recipientsOf = ({ caller }: Context, decision: Decision) =>
  (!isHiddenFrom(caller, decision) && decision.recipients) || [];

const loadArguments = batched(async ({ db, caller }, sequences: readonly number[]) => {
  const rows = await db
    .select({ sequence: decisions.sequence, json: decisions.arguments, flow: decisions.flow })
    .from(decisions)
    .where(and(eq(decisions.organizationId, caller.organizationId), among(decisions.sequence, distinct(sequences))));
  const found = indexBy(
    rows.filter((row) => !isHiddenFrom(caller, row)),
    ({ sequence }) => sequence,
  );
  return sequences.map((sequence) => found.get(sequence)?.json);
});

export const loggedArguments = async (ctx: Context, sequence: number): Promise<unknown> =>
  JSON.parse((await loadArguments(ctx, sequence)) ?? 'null');

export const argumentsOf = (ctx: Context, decision: Decision): unknown =>
  decision.arguments && !isHiddenFrom(ctx.caller, decision)
    ? JSON.parse(decision.arguments)
    : loggedArguments(ctx, decision.sequence);

export const resultOf = batched(async ({ db, caller }, decisionIds: readonly string[]) => {
  const rows = await db
    .select()
    .from(results)
    .where(and(eq(results.organizationId, caller.organizationId), among(results.decisionId, distinct(decisionIds))));
  const found = indexBy(rows, ({ decisionId }) => decisionId);
  return decisionIds.map((id) => found.get(id));
});
