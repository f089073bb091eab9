import { eq, ne, type SQL, sql } from 'drizzle-orm';
import { authorize } from '../../../auth/caller.ts';
import { type Maybe, optional, validate, wholeNumber } from '../../../common/validate.ts';
import { relevance } from '../../../db/search.ts';
import { events } from '../../../db/tables.ts';
import { applies } from '../../../engine/onboarding.ts';
import { batched } from '../../../service/batched.ts';
import type { Context } from '../../../service/context.ts';
import { readPolicyTexts } from '../../policies/read.ts';
import { composePrompt } from '../prompt.ts';
import { memories } from '../tables.ts';
import { byWeight, memoryRows } from './read.ts';

const MAX_MEMORIES = 100;

const policiesOf = batched(async ({ db, caller }, agentIds: readonly string[]) => {
  const all = await readPolicyTexts(db, caller.organizationId);
  return agentIds.map((agentId) => all.filter((policy) => applies(policy, agentId)));
});

export async function agentContext(
  ctx: Context,
  agentId: string,
  args: { query?: Maybe<string>; maxCharacters?: Maybe<number> },
) {
  if (ctx.caller.agentId !== agentId) authorize(ctx.caller, 'policies:read');
  const size = validate(optional(wholeNumber(0, 2 ** 31 - 1)), args.maxCharacters, 'maxCharacters');
  const order = [...(args.query?.trim() ? [relevance(memories.searchable, args.query)] : []), ...byWeight(ctx)];
  const page = memoryRows.ranked(
    ctx,
    { first: MAX_MEMORIES },
    order,
    eq(memories.agentId, agentId),
    ne(memories.source, 'POLICY'),
  );
  const [policies, { nodes }] = await Promise.all([policiesOf(ctx, agentId), page.slice()]);
  return { ...composePrompt(policies, nodes, size), countMemories: page.count };
}

/** The latest event that concerns the agent or a policy: three index lookups, however much the agent knows. */
export const contextRevision = batched(async ({ db, caller }, agentIds: readonly string[]) => {
  const latest = (which: SQL) =>
    sql`(select max(sequence) from ${events} where organization_id = ${caller.organizationId} and ${which})`;
  const rows = await db.execute<{ revision: number }>(sql`
    select greatest(
      ${latest(sql`agent_id = agent.id collate "C"`)},
      ${latest(sql`type = 'POLICY_CREATED'`)},
      ${latest(sql`type = 'POLICY_CHANGED'`)}
    )::float8 as revision
    from unnest(${sql.param(agentIds)}::text[]) with ordinality as agent(id, position) order by position`);
  return rows.map(({ revision }) => revision);
});
