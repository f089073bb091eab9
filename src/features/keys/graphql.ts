import type { Caller } from '../../auth/caller.ts';
import type { Role } from '../../auth/scopes.ts';
import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import { AgentRef } from '../agents/refs.ts';
import { OrganizationRef } from '../organizations/refs.ts';
import { ApiKeyRef, IssuedApiKeyRef } from './refs.ts';
import { createApiKey, listApiKeys, revokeApiKey, scopesOfKey } from './service.ts';

const RoleEnum = enumOf<Role>('Role', 'A bundle of scopes.', {
  ADMIN: 'Everything in the organization.',
  OPERATOR:
    'Reads everything, and intervenes: stops and resumes, answers approvals, ends sessions, revokes grants, switches tools off.',
  VIEWER: 'Reads everything.',
  AGENT: 'Acts as one agent, and sees only what concerns that agent.',
  CUSTOM: 'Exactly the scopes listed on the key.',
});

implementNode(ApiKeyRef, 'A key. Only the hash of its secret is stored.', (t) => ({
  name: t.exposeString('name', { description: 'What the audit log calls it.' }),
  role: t.expose('role', { type: RoleEnum, description: 'Its role.' }),
  scopes: t.stringList({ description: 'What it may do.', resolve: (key, _, ctx) => scopesOfKey(ctx, key) }),
  agent: t.field({
    type: AgentRef,
    nullable: true,
    description: 'The agent that it acts as.',
    resolve: (key, _, ctx) => AgentRef.find(ctx, key.agentId),
  }),
  createdBy: t.expose('createdBy', { type: ActorRef, description: 'Who issued it.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was issued.' }),
  expiresAt: t.expose('expiresAt', { type: 'DateTime', nullable: true, description: 'When it stops working.' }),
  revokedAt: t.expose('revokedAt', { type: 'DateTime', nullable: true, description: 'When it was revoked.' }),
}));

IssuedApiKeyRef.implement({
  description: 'A new key with its secret.',
  fields: (t) => ({
    apiKey: t.expose('apiKey', { type: ApiKeyRef, description: 'The key.' }),
    secret: t.exposeString('secret', { description: 'Shown once; only its hash is stored.' }),
  }),
});

const Viewer = builder.objectRef<Caller>('Viewer').implement({
  description: 'Whoever made this request.',
  fields: (t) => ({
    actor: t.expose('actor', { type: ActorRef, description: 'How the audit log names you.' }),
    role: t.expose('role', { type: RoleEnum, description: 'Your role.' }),
    scopes: t.exposeStringList('scopes', { description: 'What you may do.' }),
    organization: t.field({
      type: OrganizationRef,
      description: 'Your organization.',
      resolve: (caller, _, ctx) => OrganizationRef.load(ctx, caller.organizationId),
    }),
    agent: t.field({
      type: AgentRef,
      nullable: true,
      description: "The agent, for an agent's own key.",
      resolve: (caller, _, ctx) => AgentRef.find(ctx, caller.agentId),
    }),
  }),
});

const CreateInput = builder.inputType('CreateApiKeyInput', {
  description: 'A key to issue.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'What the audit log will call it.' }),
    role: t.field({ type: RoleEnum, required: true, description: 'Its role.' }),
    agentId: t.id({ description: 'Required for, and only for, the AGENT role.' }),
    scopes: t.stringList({ description: 'Required for, and only for, the CUSTOM role.' }),
    expiresAt: t.field({
      type: 'DateTime',
      description: "Left out, it lasts as long as your key; an agent's for good.",
    }),
  }),
});

const ApiKeyConnection = connectionRef(ApiKeyRef);

builder.queryFields((t) => ({
  viewer: t.field({ type: Viewer, description: 'Who you are here.', resolve: (_, __, ctx) => ctx.caller }),
  apiKeys: t.field({
    type: ApiKeyConnection,
    description: "The organization's keys, oldest first.",
    args: { ...pageArgs(t.arg), role: t.arg({ type: RoleEnum }), agentId: t.arg.id(), revoked: t.arg.boolean() },
    resolve: (_, args, ctx) => listApiKeys(ctx, args),
  }),
}));

builder.mutationFields((t) => ({
  createApiKey: t.field({
    type: IssuedApiKeyRef,
    description: 'Issues a key, which cannot be stronger than yours.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createApiKey(ctx, input),
  }),
  revokeApiKey: t.field({
    type: ApiKeyRef,
    description: 'Refuses the key from now on, and closes its sockets.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => revokeApiKey(ctx, id),
  }),
}));
