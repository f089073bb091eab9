import { getOperationAST, Kind } from 'graphql';
import type { Caller } from '../auth/caller.ts';
import type { Logger } from '../common/logger.ts';
import type { Authenticator } from '../features/keys/authenticator.ts';
import type { Executor } from '../graphql/executor.ts';
import type { Operation, Variables } from '../graphql/operation.ts';
import type { Streams } from '../streams/streams.ts';
import type { Lanes } from './lanes.ts';
import type { Room } from './room.ts';

/** What the transports share. */
export interface Api {
  executor: Executor;
  authenticator: Authenticator;
  streams: Streams;
  lanes: Lanes;
  room: Room;
  logger: Logger;
}

/** The key is looked up for every operation, unless the gate is going to check it anyway. */
export function callerFor({ authenticator }: Api, operation: Operation, authorization: string | undefined) {
  if (operation.keyless) return undefined;
  return (operation.gated && authenticator.recall(authorization)) || authenticator.authenticate(authorization);
}

const onlyCallsTools = ({ document, operationName }: Operation) =>
  getOperationAST(document, operationName)?.selectionSet.selections.every(
    (root) => root.kind === Kind.FIELD && root.name.value === 'callTool',
  );

/** An agent's operation waits in its lane, except for calls: the gate shares itself out, and a tool can take minutes. */
export function execute(
  { executor, lanes }: Api,
  operation: Operation,
  caller: Caller | undefined,
  variables: Variables,
) {
  if (operation.gated || !caller?.agentId || onlyCallsTools(operation))
    return executor.execute(operation, caller, variables);
  return lanes
    .run(caller.agentId, () => executor.execute(operation, caller, variables))
    .catch((error) => executor.failure(error));
}
