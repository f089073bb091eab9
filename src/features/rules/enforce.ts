import { and, desc, eq } from 'drizzle-orm';
import type { Transaction } from '../../db/transaction.ts';
import type { Firing, RuleAction } from '../../engine/rules.ts';
import type { AgentStatus } from '../../engine/types.ts';
import { recordIntervention, STATUS_AFTER, takeEffect } from '../interventions/store.ts';
import { type Action, alerts, type Intervention, interventions } from '../interventions/tables.ts';
import type { RuleVersion } from './tables.ts';

const ACTION: Record<RuleAction, Action> = {
  LOG_ONLY: 'LOG_ONLY',
  NOTIFY_ADMIN: 'NOTIFY_ADMIN',
  ALERT: 'ALERT',
  DENY_CALL: 'DENY_CALL',
  PAUSE_AGENT: 'PAUSE',
  KILL_AGENT: 'KILL',
};

/** A rule's latest intervention on an agent, which holds the state of their cooldown. */
export async function readLastFiring(tx: Transaction, ruleId: string, agentId: string): Promise<Intervention | null> {
  const [last] = await tx.db
    .select()
    .from(interventions)
    .where(
      and(
        eq(interventions.organizationId, tx.organizationId),
        eq(interventions.ruleId, ruleId),
        eq(interventions.agentId, agentId),
      ),
    )
    .orderBy(desc(interventions.sequence))
    .limit(1);
  return last ?? null;
}

/** Only an intervention like the one that began a cooldown is silenced by it. */
function cooldownOf(last: Intervention | null, action: Action, { cooldownSeconds, id }: RuleVersion, now: Date) {
  const silencedBefore = last?.silencedBy ? last.silencedBefore + 1 : 0;
  const cooling =
    last?.cooldownUntil && last.cooldownUntil > now && last.ruleVersionId === id && last.action === action;
  if (cooling && action !== 'LOG_ONLY') {
    return { silencedBy: last.silencedBy ?? last.id, silencedBefore, cooldownUntil: last.cooldownUntil };
  }
  return { silencedBy: null, silencedBefore, cooldownUntil: new Date(now.getTime() + cooldownSeconds * 1000) };
}

interface Occasion {
  /** With its status before the call or result that set the rules off. */
  agent: { id: string; status: AgentStatus };
  decisionId: string;
  last: Intervention | null;
}

/** Logs a firing and carries out its action. A stop that would add nothing to the one in force is only logged. */
export async function enforce(
  tx: Transaction,
  rule: RuleVersion,
  firing: Pick<Firing, 'action' | 'reason'>,
  { agent, decisionId, last }: Occasion,
) {
  const wanted = ACTION[firing.action];
  const needless =
    STATUS_AFTER[wanted] && agent.status !== 'ACTIVE' && !(wanted === 'KILL' && agent.status === 'PAUSED');
  const action = needless ? 'LOG_ONLY' : wanted;
  const intervention = recordIntervention(
    tx,
    action,
    agent,
    { actor: { kind: 'RULE', id: rule.subject, name: rule.name }, reason: firing.reason },
    {
      severity: rule.severity,
      ruleId: rule.subject,
      ruleVersionId: rule.id,
      policyId: rule.policyId,
      decisionId,
      ...cooldownOf(last, action, rule, tx.now),
    },
  );
  if (action === 'ALERT' && !intervention.silencedBy) {
    const { organizationId, id } = intervention;
    tx.append(alerts, { organizationId, id, acknowledgedAt: null, acknowledgedBy: null, comment: null });
  }
  if (STATUS_AFTER[action]) {
    // A kill must also cancel what this batch has opened.
    await tx.flush();
    await takeEffect(tx, intervention);
  }
  return intervention;
}
