import { and, eq, gt, ne, or, sql } from 'drizzle-orm';
import { ApiError, notFound } from '../../common/errors.ts';
import { present } from '../../common/maps.ts';
import { type Maybe, remark } from '../../common/validate.ts';
import { among } from '../../db/columns.ts';
import { ledgers } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import { EVERY_AGENT } from '../../engine/onboarding.ts';
import type { RuleAction } from '../../engine/rules.ts';
import { agentsUnder } from '../../service/agents.ts';
import { change } from '../../service/change.ts';
import { collection, containing, matching } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { agents } from '../agents/tables.ts';
import { RECENT_ENTRIES, results } from '../decisions/tables.ts';
import { lineDiff } from '../versions/diff.ts';
import type { Revision } from '../versions/store.ts';
import { applyInput, checkRule, describeRule, type RuleInput } from './draft.ts';
import { currentVersion, type RuleDraft, readRules, ruleHistory, saveRule } from './store.ts';
import { type Rule, type RuleCategory, type RuleVersion, rules, ruleVersions } from './tables.ts';
import { BLANK_RULE, draftFromTemplate, type TemplateKey } from './templates.ts';

const MAX_RULES = 500;

// Agents read no rules: one that knew a threshold could stay just under it.
export const ruleRows = collection<Rule>({ noun: 'rule', table: rules, scope: 'rules:read', orderBy: 'id' });

export const ruleVersionRows = collection<RuleVersion>({
  noun: 'rule version',
  table: ruleVersions,
  scope: 'rules:read',
  orderBy: 'number',
  newestFirst: true,
});

interface Filter {
  category?: Maybe<RuleCategory>;
  action?: Maybe<RuleAction>;
  enabled?: Maybe<boolean>;
  policyId?: Maybe<string>;
  search?: Maybe<string>;
}

export function listRules(ctx: Context, args: PageArgs & Filter) {
  const wanted = and(
    currentVersion,
    matching(ruleVersions.category, args.category),
    matching(ruleVersions.action, args.action),
    matching(ruleVersions.enabled, args.enabled),
    matching(ruleVersions.policyId, args.policyId),
    containing(args.search, ruleVersions.name, ruleVersions.when),
  );
  return ruleRows.page(ctx, args, sql`exists (select from ${ruleVersions} where ${wanted})`);
}

export const listVersions = (ctx: Context, { id }: Rule, args: PageArgs) =>
  ruleVersionRows.page(ctx, args, eq(ruleVersions.subject, id));

export async function ruleDiff(ctx: Context, version: RuleVersion) {
  const previous = version.previousId ? await ruleVersionRows.get(ctx, version.previousId) : undefined;
  return lineDiff(previous && describeRule(previous), describeRule(version));
}

/** A rule on tokens or spend cannot see an agent that reports neither. */
export async function agentsWithoutUsage(ctx: Context, rule: Rule, args: PageArgs) {
  const { organizationId, threshold, when, appliesTo } = await ruleVersionRows.get(ctx, rule.currentId);
  const needed = [
    ...(threshold?.measure === 'TOKENS' || when.includes('result.tokens') ? [results.tokens] : []),
    ...(threshold?.measure === 'COST_USD' || when.includes('result.costUsd') ? [results.costNanos] : []),
  ];
  const oldest = sql`(select ${ledgers.decisionSequence} - ${RECENT_ENTRIES} from ${ledgers} where ${eq(ledgers.organizationId, organizationId)})`;
  const silent = needed.map(
    (column) => sql`${agents.id} not in (select ${results.agentId} from ${results}
      where ${and(eq(results.organizationId, organizationId), gt(results.sequence, oldest))} and ${column} is not null)`,
  );
  return agentsUnder('rules:read').page(
    ctx,
    args,
    ne(agents.status, 'RETIRED'),
    appliesTo[0] === EVERY_AGENT ? undefined : among(agents.id, appliesTo),
    or(...silent) ?? sql`false`,
  );
}

export async function checkAndSave(tx: Transaction, draft: RuleDraft, saving: Parameters<typeof saveRule>[2]) {
  await checkRule(tx.db, tx.organizationId, draft);
  if (draft.enabled && !saving.base?.enabled && (await readRules(tx.db, tx.organizationId)).length >= MAX_RULES) {
    throw new ApiError('TOO_LARGE', `There can be ${MAX_RULES} rules switched on.`);
  }
  return saveRule(tx, draft, saving);
}

export const createRule = (ctx: Context, input: RuleInput, template?: TemplateKey) =>
  change(ctx, 'rules:update', async (tx) => {
    const draft = await applyInput(
      tx.db,
      ctx.caller,
      template ? draftFromTemplate(template, input) : BLANK_RULE,
      input,
    );
    return present(await checkAndSave(tx, draft, { author: ctx.caller.actor, template }));
  });

async function revise(
  ctx: Context,
  id: string,
  revision: Revision,
  plan: (tx: Transaction, base: RuleVersion) => Promise<RuleDraft>,
) {
  const note = await remark(revision.note, 'note');
  return change(ctx, 'rules:update', async (tx) => {
    const base = await ruleHistory.base(tx, id, revision);
    if (!base) throw notFound('rule', id);
    return (
      (await checkAndSave(tx, await plan(tx, base), { author: ctx.caller.actor, base, note })) ?? ruleRows.getIn(tx, id)
    );
  });
}

export const updateRule = (ctx: Context, id: string, input: RuleInput & Revision) =>
  revise(ctx, id, input, (tx, base) => applyInput(tx.db, ctx.caller, base, input));

export const restoreRule = (ctx: Context, args: Revision & { id: string; version: number }) =>
  revise(ctx, args.id, { ...args, note: args.note ?? `Restores version ${args.version}` }, (tx) =>
    ruleHistory.numbered(tx, args.id, args.version),
  );
