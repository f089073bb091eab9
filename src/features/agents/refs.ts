import type { AgentStatus } from '../../engine/types.ts';
import { enumOf } from '../../graphql/builder.ts';
import { connectionRef } from '../../graphql/connection.ts';
import { nodeRef } from '../../graphql/node.ts';
import { agentRows } from './service.ts';

export const AgentRef = nodeRef('Agent', agentRows.find);

export const AgentStatusEnum = enumOf<AgentStatus>('AgentStatus', "An agent's own state, apart from a pause-all.", {
  ACTIVE: 'Its calls are decided by policy.',
  PAUSED: 'Every call is refused until it is resumed. Its sessions stay open.',
  KILLED: 'Every call is refused until it is restarted. Its sessions have ended.',
  RETIRED: 'Out of service for good. Its history stays.',
});

/** The field that leads from a row to its agent. */
export const agentOf = (description: string) => ({
  type: AgentRef,
  description,
  resolve: (row: { agentId: string }, _: object, ctx: Parameters<typeof AgentRef.load>[0]) =>
    AgentRef.load(ctx, row.agentId),
});

export const AgentConnection = connectionRef(AgentRef);
