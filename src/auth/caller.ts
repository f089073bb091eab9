import { ApiError } from '../common/errors.ts';
import type { Role, Scope } from './scopes.ts';

export interface Actor {
  kind: 'KEY' | 'USER' | 'AGENT' | 'RULE' | 'SYSTEM';
  id: string | null;
  name: string;
}

export const SYSTEM: Actor = { kind: 'SYSTEM', id: null, name: 'Checkrein' };

/** Whoever presented a key or a sign-in token. */
export interface Caller {
  organizationId: string;
  ownsServer: boolean;
  actor: Actor;
  role: Role;
  scopes: readonly Scope[];
  /** Null for a person who signed in. */
  keyId: string | null;
  agentId: string | null;
  expiresAt: Date | null;
}

export const holds = (caller: Caller, scope: Scope) => caller.scopes.includes(scope);

export function authorize(caller: Caller, scope: Scope) {
  if (!holds(caller, scope)) {
    throw new ApiError('FORBIDDEN', `This needs the scope ${scope}, which your ${caller.role} access does not have.`);
  }
}

/** The id of the agent whose own key this is. */
export function callingAgent(caller: Caller) {
  if (caller.agentId === null) throw new ApiError('FORBIDDEN', "Only an agent's own key can do this.");
  return caller.agentId;
}

/** Why a caller who was let in is no longer welcome, if so. */
export function lapse(caller: Caller, revoked: boolean, now: Date) {
  if (revoked) return new ApiError('UNAUTHENTICATED', 'This key has been revoked.');
  if (caller.expiresAt && caller.expiresAt.getTime() <= now.getTime()) {
    return new ApiError('UNAUTHENTICATED', `This ${caller.keyId ? 'key' : 'sign-in token'} has expired.`);
  }
  return undefined;
}
