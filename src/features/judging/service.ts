import type { Maybe } from '../../common/validate.ts';
import { collection, matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { optionalAgentId } from '../agents/store.ts';
import { spentToday } from './store.ts';
import { type Judgement, type JudgementStatus, judgements } from './tables.ts';

export const judgementRows = collection<Judgement>({
  noun: 'judgement',
  table: judgements,
  scope: 'interventions:read',
  orderBy: 'id',
  newestFirst: true,
});

interface Filter {
  status?: Maybe<JudgementStatus>;
  ruleId?: Maybe<string>;
  agentId?: Maybe<string>;
}

export const listJudgements = async (ctx: Context, args: PageArgs & Filter) =>
  judgementRows.page(
    ctx,
    args,
    matching(judgements.status, args.status),
    matching(judgements.ruleId, args.ruleId),
    matching(judgements.agentId, await optionalAgentId(ctx.db, ctx.caller, args.agentId)),
  );

/** For a caller who has been shown the model. */
export const tokensToday = ({ db, caller }: Context) => spentToday(db, caller.organizationId);
