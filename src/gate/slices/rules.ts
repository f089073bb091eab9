import { indexBy, present } from '../../common/maps.ts';
import { type Firing, RuleSet } from '../../engine/rules.ts';
import { nextDecisionId } from '../../features/decisions/store.ts';
import { STATUS_AFTER } from '../../features/interventions/store.ts';
import { queueJudgement } from '../../features/judging/store.ts';
import { enforce, readLastFiring } from '../../features/rules/enforce.ts';
import { readRules } from '../../features/rules/store.ts';
import type { Batch, Slice } from '../memory.ts';

/** A stop applies to the very next call of the batch. */
async function fire({ tx, memory }: Batch, agentId: string, decisionId: string, fired: readonly Firing[]) {
  const agent = present(memory.agents.get(agentId));
  const before = { id: agentId, status: agent.status };
  for (const firing of fired) {
    const rule = present(memory.ruleVersions.get(firing.ruleId));
    if (rule.judged) {
      queueJudgement(tx, { ruleId: firing.ruleId, agentId, decisionId });
      continue;
    }
    const key = `${agentId} ${firing.ruleId}`;
    const last = memory.lastFirings.get(key) ?? (await readLastFiring(tx, firing.ruleId, agentId));
    const intervention = await enforce(tx, rule, firing, { agent: before, decisionId, last });
    memory.lastFirings.set(key, intervention);
    const status = STATUS_AFTER[intervention.action];
    if (status) Object.assign(agent, { status, intervention });
  }
}

export function fireRules(batch: Batch, agentId: string, decisionId: string, fired: readonly Firing[]) {
  if (fired.length > 0) batch.pending.push(() => fire(batch, agentId, decisionId, fired));
}

export const rulesSlice: Slice = {
  forget(memory, { type }) {
    if (type === 'RULE_CREATED' || type === 'RULE_CHANGED') memory.current.delete('rules');
  },

  async load(db, memory, needs) {
    // Questions about an agent alone need no rules.
    if (memory.current.has('rules') || !needs.some(({ keyId }) => keyId !== undefined)) return;
    const rules = await readRules(db, memory.organizationId);
    memory.rules = new RuleSet(rules);
    memory.ruleVersions = indexBy(rules, ({ subject }) => subject);
    memory.current.add('rules');
  },

  apply(batch, call, { fired }) {
    if (fired.length > 0) fireRules(batch, call.agentId, nextDecisionId(batch.tx), fired);
  },
};
