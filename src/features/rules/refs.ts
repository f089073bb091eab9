import type { Measure, RuleAction } from '../../engine/rules.ts';
import { enumOf } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import { SeverityEnum } from '../interventions/refs.ts';
import { ruleRows, ruleVersionRows } from './service.ts';
import type { RuleCategory } from './tables.ts';

export const RuleRef = nodeRef('Rule', ruleRows.find);

export const RuleVersionRef = nodeRef('RuleVersion', ruleVersionRows.find);

export const RuleCategoryEnum = enumOf<RuleCategory>('RuleCategory', 'What a rule watches for.', {
  ANOMALY_DETECTION: 'Unusual volume, cost or timing.',
  POLICY_COMPLIANCE: 'Breaches of a written policy.',
  COMMUNICATION: 'What agents say, and to whom.',
  SECURITY: 'Credentials and probing.',
});

export const RuleActionEnum = enumOf<RuleAction>(
  'RuleAction',
  'What a rule does when it fires. Each firing is logged.',
  {
    ALERT: 'Notifies, and stays open until someone acknowledges it.',
    PAUSE_AGENT: 'Refuses the call and pauses the agent.',
    KILL_AGENT: 'Refuses the call and kills the agent.',
    NOTIFY_ADMIN: 'Only notifies.',
    LOG_ONLY: 'Only records.',
    DENY_CALL: 'Refuses only that call.',
  },
);

export const SummandEnum = enumOf<Exclude<Measure, 'COUNT'>>('Summand', 'What a threshold adds up.', {
  TOKENS: 'Reported tokens.',
  COST_USD: 'Reported cost.',
  ARGUMENT: 'A numeric argument, to six decimals.',
});

/** What a rule's type and its inputs say alike. */
export const RULE_FIELDS = {
  name: { description: 'What refusals and notifications call it.' },
  category: { type: RuleCategoryEnum, description: 'What it watches for.' },
  when: { description: 'A CEL condition. One that names `result` runs on `reportResult` instead of on the call.' },
  action: { type: RuleActionEnum, description: 'What it does when it fires.' },
  severity: { type: SeverityEnum, description: 'How serious a firing is.' },
  cooldownSeconds: {
    description: 'How long after a notification further ones for that agent are silenced; usually 300.',
  },
  appliesTo: { description: 'Agent ids or handles, or "*" (the default) for all.' },
  policyId: { description: 'The written policy that it enforces. Unless that is mandatory, it cannot refuse or stop.' },
  judged: { description: 'Whether the model reads each match against the policy afterwards; only a violation fires.' },
  enabled: { description: 'A rule that is switched off does nothing.' },
};
