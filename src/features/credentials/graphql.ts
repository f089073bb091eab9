import { ActorRef } from '../../graphql/actor.ts';
import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { thenRefreshBatteries } from '../flow/service/edits.ts';
import { credentialRows, deleteCredential, setCredential } from './service.ts';

const CredentialRef = nodeRef('Credential', credentialRows.find);

implementNode(CredentialRef, 'A named secret that the server keeps encrypted. Nothing returns its value.', (t) => ({
  name: t.exposeString('name', { description: 'Unique in the organization.' }),
  updatedBy: t.expose('updatedBy', { type: ActorRef, description: 'Who last set it.' }),
  updatedAt: t.expose('updatedAt', { type: 'DateTime', description: 'When it was last set.' }),
}));

const CredentialConnection = connectionRef(CredentialRef);

builder.queryField('credentials', (t) =>
  t.field({
    type: CredentialConnection,
    description: 'The stored credentials, by name.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => credentialRows.page(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  setCredential: t.field({
    type: CredentialRef,
    description: 'Stores a credential, or replaces the value of the one with this name.',
    args: { name: t.arg.string({ required: true }), value: t.arg.string({ required: true }) },
    resolve: (_, args, ctx) => thenRefreshBatteries(ctx, setCredential(ctx, args)),
  }),
  deleteCredential: t.id({
    description: 'Deletes a credential, and returns its id.',
    args: { name: t.arg.string({ required: true }) },
    resolve: (_, { name }, ctx) => thenRefreshBatteries(ctx, deleteCredential(ctx, name)),
  }),
}));
