export const ROLES = ['ADMIN', 'OPERATOR', 'VIEWER', 'AGENT', 'CUSTOM'] as const;
export type Role = (typeof ROLES)[number];

/** Each scope, with the weakest role that holds it. */
const GRANTED_FROM = {
  'agents:read': 'VIEWER',
  'approvals:read': 'VIEWER',
  'decisions:read': 'VIEWER',
  'diagnostics:read': 'VIEWER',
  'documents:read': 'VIEWER',
  'events:read': 'VIEWER',
  'interventions:read': 'VIEWER',
  'keys:read': 'VIEWER',
  'permissions:read': 'VIEWER',
  'memories:read': 'VIEWER',
  'policies:read': 'VIEWER',
  'credentials:read': 'VIEWER',
  'notifications:read': 'VIEWER',
  'mcpServers:read': 'VIEWER',
  'mailAccounts:read': 'VIEWER',
  'rules:read': 'VIEWER',
  'flowPolicy:read': 'VIEWER',
  'proposals:read': 'VIEWER',
  'metrics:read': 'VIEWER',
  'alerts:acknowledge': 'OPERATOR',
  'agents:stop': 'OPERATOR',
  'approvals:answer': 'OPERATOR',
  'diagnostics:update': 'OPERATOR',
  'grants:revoke': 'OPERATOR',
  'sessions:end': 'OPERATOR',
  'sessions:reset': 'OPERATOR',
  'tools:disable': 'OPERATOR',
  'agents:update': 'ADMIN',
  'arguments:erase': 'ADMIN',
  'assistant:use': 'ADMIN',
  'documents:update': 'ADMIN',
  'grants:create': 'ADMIN',
  'keys:update': 'ADMIN',
  'permissions:update': 'ADMIN',
  'memories:update': 'ADMIN',
  'policies:update': 'ADMIN',
  'credentials:update': 'ADMIN',
  'notifications:update': 'ADMIN',
  'mcpServers:update': 'ADMIN',
  'mailAccounts:update': 'ADMIN',
  'rules:update': 'ADMIN',
  'flowPolicy:update': 'ADMIN',
  'proposals:create': 'ADMIN',
  'settings:update': 'ADMIN',
  'organizations:create': 'ADMIN',
  'agent:act': 'AGENT',
} as const satisfies Record<string, Role>;

export type Scope = keyof typeof GRANTED_FROM;

/** These concern the whole server, so they exist only in the first organization. */
const SERVER_SCOPES: readonly Scope[] = ['metrics:read', 'organizations:create'];

const INCLUDES: Record<Role, readonly Role[]> = {
  ADMIN: ['ADMIN', 'OPERATOR', 'VIEWER'],
  OPERATOR: ['OPERATOR', 'VIEWER'],
  VIEWER: ['VIEWER'],
  AGENT: ['AGENT'],
  CUSTOM: [],
};

const SCOPES = (Object.keys(GRANTED_FROM) as Scope[]).sort();

/** The scopes that a CUSTOM key may list. */
export const LISTABLE_SCOPES = SCOPES.filter((scope) => GRANTED_FROM[scope] !== 'AGENT');

export function scopesOf(role: Role, listed: readonly string[] | null, ownsServer: boolean): Scope[] {
  return SCOPES.filter(
    (scope) =>
      (INCLUDES[role].includes(GRANTED_FROM[scope]) || listed?.includes(scope)) &&
      (ownsServer || !SERVER_SCOPES.includes(scope)),
  );
}
