import type { Actor } from '../../auth/caller.ts';
import { differences } from '../../common/differences.ts';
import { sha256 } from '../../common/hash.ts';
import { newId } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import type { Maybe } from '../../common/validate.ts';
import { searchable } from '../../db/search.ts';
import type { Transaction } from '../../db/transaction.ts';
import { settleCompletions } from '../onboarding/cohorts.ts';
import { plainText } from '../versions/diff.ts';
import { history } from '../versions/store.ts';
import { policyColumns } from './read.ts';
import { type FullPolicyVersion, type Policy, policies, policyVersions } from './tables.ts';

export const policyHistory = history('PolicyVersion', policyVersions);

export type Draft = Pick<
  FullPolicyVersion,
  'name' | 'category' | 'enforcement' | 'content' | 'appliesTo' | 'priority' | 'archived'
>;

export const draftOf = ({ name, category, enforcement, content, appliesTo, priority, archived }: Draft): Draft => ({
  name,
  category,
  enforcement,
  content,
  appliesTo,
  priority,
  archived,
});

/** What the audit log keeps: the text is covered by its hash, and a change of line endings is none. */
function summary(draft: Draft) {
  const { content, ...facts } = draftOf(draft);
  return { ...facts, contentHash: sha256(plainText(content)) };
}

/** Acknowledgements carry over to the next version, unless it is reworded or becomes mandatory. */
export function wordingAfter(base: FullPolicyVersion | undefined, draft: Draft) {
  if (!base) return 1;
  const reworded = base.name !== draft.name || plainText(base.content) !== plainText(draft.content);
  const hardened = draft.enforcement === 'MANDATORY' && base.enforcement !== 'MANDATORY';
  return reworded || hardened ? base.number + 1 : base.wording;
}

/** Whether some agent may be rid of an obligation. Any other edit costs the same whatever the fleet's size. */
const mayRelease = (base: Draft, draft: Draft) =>
  base.enforcement === 'MANDATORY' &&
  (draft.archived || draft.enforcement !== 'MANDATORY' || draft.appliesTo.join() !== base.appliesTo.join());

interface Saving {
  author: Actor;
  base?: FullPolicyVersion;
  note?: Maybe<string>;
  template?: string;
}

/** Makes a policy's first or next version. Gives undefined, and makes none, if nothing has changed. */
export async function savePolicy(
  tx: Transaction,
  draft: Draft,
  { author, base, note, template }: Saving,
): Promise<Policy | undefined> {
  const changes = base ? differences(summary(base), summary(draft)) : { before: null, after: summary(draft) };
  if (!changes) return undefined;

  const { organizationId } = tx;
  const id = base?.subject ?? newId('Policy');
  const wording = wordingAfter(base, draft);
  const version = await policyHistory.add(tx, { subject: id, base, author, note }, { ...draftOf(draft), wording });
  const { category, enforcement, appliesTo, archived } = draft;
  const current = {
    currentId: version.id,
    category,
    enforcement,
    appliesTo,
    archived,
    rank: `${String(draft.priority).padStart(7, '0')} ${id}`,
    searchable: searchable(`${draft.name} ${draft.content}`),
  };
  const [policy] = await tx.db
    .insert(policies)
    .values({ ...current, organizationId, id, template: template ?? null, createdAt: tx.now })
    .onConflictDoUpdate({ target: [policies.organizationId, policies.id], set: current })
    .returning(policyColumns);
  if (base && mayRelease(base, draft)) await settleCompletions(tx);
  const after = { ...changes.after, version: version.number, note: version.note };
  tx.record({
    type: base ? 'POLICY_CHANGED' : 'POLICY_CREATED',
    actor: author,
    subjectId: id,
    before: changes.before,
    after,
  });
  return present(policy);
}
