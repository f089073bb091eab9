import type { InputFieldBuilder } from '@pothos/core';
import { builder, enumOf, type SchemaTypes } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nullIfForbidden } from '../../graphql/node.ts';
import { AgentConnection, AgentRef, agentOf } from '../agents/refs.ts';
import { MailAccountRef } from './refs.ts';
import {
  accountOfAgent,
  accountRows,
  addMailAccount,
  assignMailAccount,
  clearMailFilters,
  listAssigned,
  listFilters,
  removeMailAccount,
  updateMailAccount,
} from './service/accounts.ts';
import type { MailAccount, MailFilter, MailServer } from './tables.ts';

const MailTls = enumOf<MailServer['tls']>('MailTls', 'How a connection is encrypted. It always is.', {
  IMPLICIT: 'From the start, as on ports 993 and 465.',
  STARTTLS: 'Before signing in, as on ports 143 and 587.',
});

const MailAuthentication = enumOf<MailAccount['authentication']>('MailAuthentication', 'How an account signs in.', {
  PASSWORD: 'With a password.',
  OAUTH2: 'With access tokens, got with a refresh token.',
});

const ABOUT = {
  host: 'Its name or IP address.',
  port: 'Its port.',
  tls: 'How it is encrypted.',
  user: 'The name to sign in with.',
  imap: 'Where mail is read.',
  smtp: 'Where mail is sent.',
  caCertificate: 'PEM certificates to trust instead of the public authorities.',
  sendLimit: 'Recipients within the window; 20 for a new account. Zero refuses every send.',
  sendWindowSeconds: 'The rolling window of sendLimit; 3600 for a new account.',
  allowlist: 'Addresses and @domains that may be written to. Null allows everyone, and an empty list nobody.',
};

const MailServerRef = builder.objectRef<MailServer>('MailServer').implement({
  description: 'An IMAP or SMTP server.',
  fields: (t) => ({
    host: t.exposeString('host', { description: ABOUT.host }),
    port: t.exposeInt('port', { description: ABOUT.port }),
    tls: t.expose('tls', { type: MailTls, description: ABOUT.tls }),
    user: t.exposeString('user', { description: ABOUT.user }),
  }),
});

const MailFilterRef = builder.objectRef<MailFilter>('MailFilter').implement({
  description: "An agent's rule for filing mail that arrives.",
  fields: (t) => ({
    id: t.exposeID('id', { description: 'As the agent knows it.' }),
    agent: t.field(agentOf('Whose calls its moves are.')),
    criteria: t.expose('criteria', { type: 'JSON', description: 'Text that from, to and subject must contain.' }),
    destination: t.exposeString('destination', { description: 'The folder for mail that matches.' }),
    problem: t.exposeString('problem', { nullable: true, description: 'Its last failure, until it next files mail.' }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was added.' }),
  }),
});

const MailFilterConnection = connectionRef(MailFilterRef);
const MailAccountConnection = connectionRef(MailAccountRef);

implementNode(MailAccountRef, 'A mailbox that agents use through the mail tools.', (t) => ({
  address: t.exposeString('address', { description: 'What its mail is sent from.' }),
  imap: t.expose('imap', { type: MailServerRef, description: ABOUT.imap }),
  smtp: t.expose('smtp', { type: MailServerRef, description: ABOUT.smtp }),
  authentication: t.expose('authentication', { type: MailAuthentication, description: 'The kind of its secret.' }),
  caCertificate: t.exposeString('caCertificate', { nullable: true, description: ABOUT.caCertificate }),
  sendLimit: t.exposeInt('sendLimit', { description: ABOUT.sendLimit }),
  sendWindowSeconds: t.exposeInt('sendWindowSeconds', { description: ABOUT.sendWindowSeconds }),
  allowlist: t.exposeStringList('allowlist', { nullable: true, description: ABOUT.allowlist }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was added.' }),
  agents: t.field({
    type: AgentConnection,
    description: 'The agents that it is assigned to.',
    args: pageArgs(t.arg),
    resolve: (account, args, ctx) => listAssigned(ctx, account, args),
  }),
  filters: t.field({
    type: MailFilterConnection,
    description: 'Its filter rules, in the order in which they run.',
    args: pageArgs(t.arg),
    resolve: ({ id }, args, ctx) => listFilters(ctx, id, args),
  }),
}));

builder.objectField(AgentRef, 'mailAccount', (t) =>
  t.field({
    type: MailAccountRef,
    nullable: true,
    description: 'Its mail account. Null too without the scope mailAccounts:read.',
    resolve: ({ id }, _, ctx) => accountOfAgent(ctx, id).catch(nullIfForbidden),
  }),
);

const MailServerInput = builder.inputType('MailServerInput', {
  description: 'An IMAP or SMTP server.',
  fields: (t) => ({
    host: t.string({ required: true, description: ABOUT.host }),
    port: t.int({ required: true, description: ABOUT.port }),
    tls: t.field({ type: MailTls, required: true, description: ABOUT.tls }),
    user: t.string({ required: true, description: ABOUT.user }),
  }),
});

const MailOAuthInput = builder.inputType('MailOAuthInput', {
  description: 'An OAuth 2 client and its grant. Stored encrypted, and never returned.',
  fields: (t) => ({
    tokenUrl: t.string({ required: true, description: "The provider's token endpoint." }),
    clientId: t.string({ required: true, description: 'The client that the token was issued to.' }),
    clientSecret: t.string({ description: 'Left out for a public client.' }),
    refreshToken: t.string({ required: true, description: 'It must cover IMAP and SMTP.' }),
  }),
});

const settings = (t: InputFieldBuilder<SchemaTypes, 'InputObject'>, required: boolean) => ({
  imap: t.field({ type: MailServerInput, required, description: ABOUT.imap }),
  smtp: t.field({ type: MailServerInput, required, description: ABOUT.smtp }),
  password: t.string({ description: 'For both servers. Stored encrypted, and never returned.' }),
  oauth: t.field({ type: MailOAuthInput, description: 'Instead of a password.' }),
  caCertificate: t.string({ description: ABOUT.caCertificate }),
  sendLimit: t.int({ description: ABOUT.sendLimit }),
  sendWindowSeconds: t.int({ description: ABOUT.sendWindowSeconds }),
  allowlist: t.stringList({ description: ABOUT.allowlist }),
  allowDown: t.boolean({ description: 'Saves it without trying to sign in.' }),
});

const AddMailAccountInput = builder.inputType('AddMailAccountInput', {
  description: 'A mailbox, with a password or oauth.',
  fields: (t) => ({
    address: t.string({ required: true, description: 'What its mail is sent from. It cannot be changed.' }),
    ...settings(t, true),
  }),
});

const UpdateMailAccountInput = builder.inputType('UpdateMailAccountInput', {
  description: 'What is left out stays. Changing a server or the certificate needs the password or oauth again.',
  fields: (t) => settings(t, false),
});

builder.queryField('mailAccounts', (t) =>
  t.field({
    type: MailAccountConnection,
    description: 'The mail accounts, by address.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => accountRows.page(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  addMailAccount: t.field({
    type: MailAccountRef,
    description: 'Signs in to both servers, and saves the account if that works.',
    args: { input: t.arg({ type: AddMailAccountInput, required: true }) },
    resolve: (_, { input }, ctx) => addMailAccount(ctx, input),
  }),
  updateMailAccount: t.field({
    type: MailAccountRef,
    description: 'Changes an account. With a secret, it signs in to both servers first.',
    args: { id: t.arg.id({ required: true }), input: t.arg({ type: UpdateMailAccountInput, required: true }) },
    resolve: (_, { id, input }, ctx) => updateMailAccount(ctx, id, input),
  }),
  removeMailAccount: t.id({
    description: 'Removes an account with its secret, assignments and filters, and returns its id. No mail is touched.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => removeMailAccount(ctx, id),
  }),
  assignMailAccount: t.field({
    type: AgentRef,
    description: 'Gives an agent its one account, or with none takes it away. Its filters on the old one are removed.',
    args: { agentId: t.arg.id({ required: true }), accountId: t.arg.id() },
    resolve: (_, { agentId, accountId }, ctx) => assignMailAccount(ctx, agentId, accountId),
  }),
  clearMailFilters: t.int({
    description: "Removes an agent's filter rules, and returns their number.",
    args: { agentId: t.arg.id({ required: true }) },
    resolve: (_, { agentId }, ctx) => clearMailFilters(ctx, agentId),
  }),
}));
