import { indexBy } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import { batched } from '../../../service/batched.ts';
import { collection, matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { optionalAgentId } from '../../agents/store.ts';
import { readOutcomes } from '../store.ts';
import { type MailSend, mailSends } from '../tables.ts';

export const sendRows = collection<MailSend>({
  noun: 'send',
  table: mailSends,
  scope: 'decisions:read',
  orderBy: 'id',
  newestFirst: true,
});

export async function listSends(ctx: Context, args: PageArgs & { accountId?: Maybe<string>; agentId?: Maybe<string> }) {
  const agentId = await optionalAgentId(ctx.db, ctx.caller, args.agentId);
  return sendRows.page(ctx, args, matching(mailSends.accountId, args.accountId), matching(mailSends.agentId, agentId));
}

/** For attempts that the caller has already been shown. */
export const outcomeOf = batched(async ({ db, caller }, ids: readonly string[]) => {
  const found = indexBy(await readOutcomes({ db, organizationId: caller.organizationId }, ids), ({ id }) => id);
  return ids.map((id) => found.get(id) ?? null);
});
