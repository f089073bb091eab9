import { and, desc, eq } from 'drizzle-orm';
import { SYSTEM } from '../../auth/caller.ts';
import { present } from '../../common/maps.ts';
import { events } from '../../db/tables.ts';
import type { Transaction } from '../../db/transaction.ts';
import { refuses } from '../../engine/rules.ts';
import { agents } from '../agents/tables.ts';
import { policyHistory } from '../policies/store.ts';
import { enforce, readLastFiring } from '../rules/enforce.ts';
import { ruleHistory } from '../rules/store.ts';
import type { RuleVersion } from '../rules/tables.ts';
import type { Finding } from './attempt.ts';
import { rowOf, stillLeased } from './store.ts';
import { type Judgement, judgements, type LoggedFailure } from './tables.ts';

async function intervene(tx: Transaction, rule: RuleVersion, judgement: Judgement) {
  const { agentId, decisionId, reason } = judgement;
  const policy = present(await policyHistory.latest(tx, present(rule.policyId)));
  const binding = policy.enforcement === 'MANDATORY' && !policy.archived;
  const [agent] = await tx.db
    .select({ id: agents.id, status: agents.status })
    .from(agents)
    .where(and(eq(agents.organizationId, tx.organizationId), eq(agents.id, agentId)));
  const { id } = await enforce(
    tx,
    rule,
    { action: refuses(rule.action) && !binding ? 'ALERT' : rule.action, reason: present(reason) },
    { agent: present(agent), decisionId, last: await readLastFiring(tx, rule.subject, agentId) },
  );
  await tx.db.update(judgements).set({ interventionId: id }).where(rowOf(judgement));
}

/** Once in the rule's cooldown, so that a dead endpoint floods neither the log nor the channels. */
async function announceFailure(tx: Transaction, rule: RuleVersion, { id, status, reason, decisionId }: Judgement) {
  const type = 'JUDGEMENT_FAILED';
  const [last] = await tx.db
    .select({ createdAt: events.createdAt })
    .from(events)
    .where(and(eq(events.organizationId, tx.organizationId), eq(events.subjectId, rule.subject), eq(events.type, type)))
    .orderBy(desc(events.sequence))
    .limit(1);
  if (last && tx.now.getTime() - last.createdAt.getTime() < rule.cooldownSeconds * 1000) return;
  const after: LoggedFailure = { rule: rule.name, judgementId: id, status, reason, decisionId };
  tx.record({ type, actor: SYSTEM, subjectId: rule.subject, after });
}

/** Records a finding and acts on it, unless another node has taken the judgement over. */
export async function settle(tx: Transaction, leased: Judgement, finding: Finding) {
  const [judgement] = await tx.db
    .update(judgements)
    .set({ ...finding, tokens: leased.tokens + (finding.tokens ?? 0) })
    .where(stillLeased(leased))
    .returning();
  if (!judgement || judgement.status === 'PASSED') return;
  const rule = await ruleHistory.latest(tx, judgement.ruleId);
  if (!rule?.enabled || !rule.judged || judgement.status === 'CANCELLED') return;
  await (judgement.status === 'VIOLATED' ? intervene : announceFailure)(tx, rule, judgement);
}
