import { type Outcome, REASON_CODES, type Reason } from '../../engine/types.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef } from '../../graphql/connection.ts';
import { nodeRef } from '../../graphql/node.ts';
import { decisionRows } from './service.ts';
import type { CallStatus } from './tables.ts';

export const DecisionRef = nodeRef('Decision', decisionRows.find);

export const DecisionConnection = connectionRef(DecisionRef, 'log');

export { loggedArguments } from './service.ts';

export const OutcomeEnum = enumOf<Outcome>('Outcome', 'The answer to a call. Treat anything but ALLOW as a refusal.', {
  ALLOW: 'The call may run.',
  DENY: 'The call must not run, and sending it again will not help.',
  ASK: 'The call waits for a person. Once its approval is APPROVED, send it again with a new requestId.',
  LIMITED: 'A limit lacks room until `retryAt`.',
  PAUSED: 'The agent, or every agent, is paused.',
});

const ReasonCode = enumOf('ReasonCode', 'What stopped a call.', REASON_CODES);

export const ReasonRef = builder.objectRef<Reason>('Reason').implement({
  description: 'Why a call was refused or held.',
  fields: (t) => ({
    code: t.expose('code', { type: ReasonCode, description: 'For programs.' }),
    message: t.exposeString('message', {
      description: 'One sentence that tells a model or a person what stopped the call and what to do.',
    }),
  }),
});

export const CallStatusEnum = enumOf<CallStatus>('CallStatus', 'How a call ended.', {
  SUCCEEDED: 'It ran.',
  FAILED: 'It did not take effect.',
  UNKNOWN: 'It may or may not have taken effect.',
});
