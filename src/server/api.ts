import type { Logger } from '../common/logger.ts';
import type { Authenticator } from '../features/keys/authenticator.ts';
import type { Executor } from '../graphql/executor.ts';
import type { Operation } from '../graphql/operation.ts';
import type { Streams } from '../streams/streams.ts';

/** What the transports share. */
export interface Api {
  executor: Executor;
  authenticator: Authenticator;
  streams: Streams;
  logger: Logger;
}

/** The key is looked up for every operation, unless the gate is going to check it anyway. */
export function callerFor({ authenticator }: Api, operation: Operation, authorization: string | undefined) {
  if (operation.keyless) return undefined;
  return (operation.gated && authenticator.recall(authorization)) || authenticator.authenticate(authorization);
}
