import { and, eq, gt, or, sql } from 'drizzle-orm';
import { distinct, indexBy, present } from '../../../common/maps.ts';
import type { Maybe } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { relevance } from '../../../db/search.ts';
import type { Enforcement } from '../../../engine/onboarding.ts';
import { batched } from '../../../service/batched.ts';
import { collection, matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { audienceShownTo, optionalAgentId } from '../../agents/store.ts';
import { acknowledgements } from '../../onboarding/tables.ts';
import { lineDiff, plainText } from '../../versions/diff.ts';
import { applyingTo, inForceFor, policyColumns, policyVersionColumns } from '../read.ts';
import { type Policy, type PolicyCategory, type PolicyVersion, policies, policyVersions } from '../tables.ts';

export const policyRows = collection<Policy>({
  noun: 'policy',
  table: policies,
  columns: policyColumns,
  scope: 'policies:read',
  own: inForceFor,
  orderBy: 'rank',
});

export const policyVersionRows = collection<PolicyVersion>({
  noun: 'policy version',
  table: policyVersions,
  columns: policyVersionColumns,
  scope: 'policies:read',
  // A version that was written for it, of a policy that still applies to it or that it acknowledged.
  own: (agentId) =>
    and(
      applyingTo(policyVersions, agentId),
      or(
        sql`${policyVersions.subject} in (select ${policies.id} from ${policies} where ${and(eq(policies.organizationId, policyVersions.organizationId), inForceFor(agentId))})`,
        sql`${policyVersions.id} in (select ${acknowledgements.versionId} from ${acknowledgements} where ${and(eq(acknowledgements.organizationId, policyVersions.organizationId), eq(acknowledgements.agentId, agentId))})`,
      ),
    ),
  orderBy: 'number',
  newestFirst: true,
});

interface Filter {
  category?: Maybe<PolicyCategory>;
  enforcement?: Maybe<Enforcement>;
  agentId?: Maybe<string>;
  search?: Maybe<string>;
  archived?: Maybe<boolean>;
}

export async function listPolicies(ctx: Context, args: PageArgs & Filter) {
  const agentId = await optionalAgentId(ctx.db, ctx.caller, args.agentId);
  const conditions = [
    eq(policies.archived, args.archived ?? false),
    matching(policies.category, args.category),
    matching(policies.enforcement, args.enforcement),
    agentId ? applyingTo(policies, agentId) : undefined,
  ];
  if (!args.search?.trim()) return policyRows.page(ctx, args, ...conditions);
  const score = relevance(policies.searchable, args.search);
  return policyRows.ranked(ctx, args, [score], ...conditions, gt(score, 0));
}

export const listVersions = (ctx: Context, { id }: Policy, args: PageArgs) =>
  policyVersionRows.page(ctx, args, eq(policyVersions.subject, id));

const loadContent = batched(async ({ db, caller }, ids: readonly string[]) => {
  const rows = await db
    .select({ id: policyVersions.id, content: policyVersions.content })
    .from(policyVersions)
    .where(and(eq(policyVersions.organizationId, caller.organizationId), among(policyVersions.id, distinct(ids))));
  const found = indexBy(rows, ({ id }) => id);
  return ids.map((id) => present(found.get(id)).content);
});

export const contentOf = async (ctx: Context, version: PolicyVersion) =>
  version.content ?? loadContent(ctx, version.id);

export const audienceOf = ({ caller }: Context, { appliesTo }: PolicyVersion) => audienceShownTo(caller, appliesTo);

async function describe(ctx: Context, version: PolicyVersion) {
  const { name, category, enforcement, priority, archived } = version;
  const facts = Object.entries({
    name,
    category,
    enforcement,
    priority,
    appliesTo: audienceOf(ctx, version),
    archived,
  });
  return [...facts.map(([field, value]) => `${field}: ${value}`), plainText(await contentOf(ctx, version))].join('\n');
}

/** From the version with that id, or from nothing where there is none that the caller may read. */
export async function policyDiff(ctx: Context, fromId: string | null, to: PolicyVersion) {
  const from = fromId === null ? null : await policyVersionRows.find(ctx, fromId);
  const [before, after] = await Promise.all([from ? describe(ctx, from) : undefined, describe(ctx, to)]);
  return lineDiff(before, after);
}
