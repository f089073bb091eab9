import { present } from '../../common/maps.ts';
import type { EventType } from '../../db/event-types.ts';
import type { Event } from '../../db/tables.ts';
import { approvalIn } from '../approvals/store.ts';
import { interventionIn } from '../interventions/store.ts';
import type { Action } from '../interventions/tables.ts';
import type { LoggedFailure } from '../judging/tables.ts';
import type { LoggedYell } from '../yells/tables.ts';
import type { Notice } from './tables.ts';

/** Null for an action that nobody is told of. */
const TITLES: Record<Action, string | null> = {
  PAUSE: 'An agent was paused',
  RESUME: 'An agent was resumed',
  KILL: 'An agent was killed',
  RESTART: 'An agent was restarted',
  PAUSE_ALL: 'All agents were paused',
  RESUME_ALL: 'The pause of all agents was lifted',
  DENY_CALL: 'A rule refused a call',
  ALERT: 'A rule raised an alert',
  NOTIFY_ADMIN: 'A rule was triggered',
  LOG_ONLY: null,
};

function ofIntervention(event: Event): Notice | null {
  const { id, action, severity, actor, reason, ruleId, decisionId, silencedBy, silencedBefore } = present(
    interventionIn(event),
  );
  const title = TITLES[action];
  if (!title || silencedBy) return null;
  return {
    type: 'intervention.created',
    severity,
    title,
    facts: {
      action,
      [actor.kind === 'RULE' ? 'rule' : 'by']: actor.name,
      reason,
      silencedSinceLastNotice: silencedBefore || null,
      interventionId: id,
      ruleId,
      decisionId,
    },
  };
}

function ofApproval(event: Event): Notice {
  const { id, toolName, reasons, expiresAt, decisionId } = present(approvalIn(event));
  return {
    type: 'approval.opened',
    severity: 'MEDIUM',
    title: 'A call is waiting for approval',
    facts: {
      tool: toolName,
      reason: reasons.map(({ message }) => message).join(' '),
      expiresAt: expiresAt.toISOString(),
      approvalId: id,
      decisionId,
    },
  };
}

function ofYell({ subjectId, after }: Event): Notice {
  const { toolName, decisionId } = after as LoggedYell;
  return {
    type: 'yell.created',
    severity: 'LOW',
    title: 'An agent reported a confusing refusal',
    facts: { tool: toolName, yellId: subjectId, decisionId },
  };
}

const ofUnjudged = ({ subjectId, after }: Event): Notice => ({
  type: 'judgement.failed',
  severity: 'HIGH',
  title: 'A rule could not have a call judged',
  facts: { ...(after as LoggedFailure), ruleId: subjectId },
});

/** The events that people are told of. These run under the organization's lock, and do no I/O. */
export const NOTICES: Partial<Record<EventType, (event: Event) => Notice | null>> = {
  APPROVAL_OPENED: ofApproval,
  INTERVENTION: ofIntervention,
  JUDGEMENT_FAILED: ofUnjudged,
  YELL_CREATED: ofYell,
};

export const TEST_NOTICE: Notice = { type: 'channel.test', severity: 'LOW', title: 'This channel works', facts: {} };
