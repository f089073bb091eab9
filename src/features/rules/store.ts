import { and, eq, getTableColumns } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { differences } from '../../common/differences.ts';
import { newId } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import type { Maybe } from '../../common/validate.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { history } from '../versions/store.ts';
import type { Version } from '../versions/tables.ts';
import { type RuleVersion, rules, ruleVersions } from './tables.ts';

export const ruleHistory = history('RuleVersion', ruleVersions);

export type RuleDraft = Omit<RuleVersion, keyof Version>;

export function draftOf(rule: RuleDraft): RuleDraft {
  const { name, category, when, threshold, action, severity, cooldownSeconds, appliesTo, policyId, judged, enabled } =
    rule;
  return { name, category, when, threshold, action, severity, cooldownSeconds, appliesTo, policyId, judged, enabled };
}

export const currentVersion = and(
  eq(ruleVersions.organizationId, rules.organizationId),
  eq(ruleVersions.id, rules.currentId),
);

/** The rules that are switched on, oldest first. */
export const readRules = (db: Db, organizationId: string): Promise<RuleVersion[]> =>
  db
    .select(getTableColumns(ruleVersions))
    .from(rules)
    .innerJoin(ruleVersions, currentVersion)
    .where(and(eq(rules.organizationId, organizationId), eq(ruleVersions.enabled, true)))
    .orderBy(rules.id);

interface Saving {
  author: Actor;
  base?: RuleVersion | undefined;
  note?: Maybe<string>;
  template?: string | undefined;
}

/** Makes a rule's first or next version. Gives undefined, and makes none, if nothing has changed. */
export async function saveRule(tx: Transaction, draft: RuleDraft, { author, base, note, template }: Saving) {
  const changes = base ? differences(draftOf(base), draftOf(draft)) : { before: null, after: draftOf(draft) };
  if (!changes) return undefined;
  const id = base?.subject ?? newId('Rule');
  const version = await ruleHistory.add(tx, { subject: id, base, author, note }, draftOf(draft));
  const [rule] = await tx.db
    .insert(rules)
    .values({
      organizationId: tx.organizationId,
      id,
      currentId: version.id,
      template: template ?? null,
      createdAt: tx.now,
    })
    .onConflictDoUpdate({ target: [rules.organizationId, rules.id], set: { currentId: version.id } })
    .returning();
  const after = { ...changes.after, version: version.number, note: version.note };
  tx.record({
    type: base ? 'RULE_CHANGED' : 'RULE_CREATED',
    actor: author,
    subjectId: id,
    before: changes.before,
    after,
  });
  return present(rule);
}
