import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { SeverityEnum } from '../interventions/refs.ts';
import type { SmtpSecurity } from './senders/email.ts';
import {
  channelRows,
  createChannel,
  deleteChannel,
  deliveryRows,
  listDeliveries,
  testChannel,
  updateChannel,
} from './service/channels.ts';
import type { ChannelKind, DeliveryStatus } from './tables.ts';

const ChannelRef = nodeRef('NotificationChannel', channelRows.find);
const DeliveryRef = nodeRef('NotificationDelivery', deliveryRows.find);

const KindEnum = enumOf<ChannelKind>('NotificationChannelKind', 'How a channel is reached.', {
  WEBHOOK: 'A JSON POST, signed by the Standard Webhooks scheme.',
  SLACK: "A POST in the format of Slack's incoming webhooks.",
  EMAIL: 'A plain-text message over SMTP.',
});

const StatusEnum = enumOf<DeliveryStatus>('NotificationDeliveryStatus', 'How far a delivery has come.', {
  PENDING: 'Being sent, or waiting for its next attempt.',
  DELIVERED: 'The receiver accepted it.',
  FAILED: 'Its last attempt failed.',
  CANCELLED: 'Its channel was disabled first.',
});

const SecurityEnum = enumOf<SmtpSecurity>('SmtpSecurity', 'How a connection to a mail server is protected.', {
  TLS: 'Verified TLS from the start; port 465 by default.',
  STARTTLS: 'A required upgrade to verified TLS; port 587 by default.',
  NONE: 'Not at all, for a relay that needs no password; port 25 by default.',
});

implementNode(ChannelRef, 'A place where people are told of interventions and waiting approvals.', (t) => ({
  name: t.exposeString('name', { description: 'What people call it.' }),
  kind: t.expose('kind', { type: KindEnum, description: 'How it is reached.' }),
  destination: t.exposeString('destination', { description: "The origin of its URL, or its mail's recipients." }),
  minSeverity: t.expose('minSeverity', { type: SeverityEnum, description: 'It is told of nothing less severe.' }),
  enabled: t.exposeBoolean('enabled', { description: 'Whether it is told of anything.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was created.' }),
}));

implementNode(DeliveryRef, 'One notification to one channel. Its id is the `webhook-id` header.', (t) => ({
  channel: t.field({
    type: ChannelRef,
    description: 'Where it goes.',
    resolve: ({ channelId }, _, ctx) => channelRows.get(ctx, channelId),
  }),
  eventId: t.exposeID('eventId', { description: 'The event that caused it.' }),
  type: t.string({ description: 'Such as "approval.opened".', resolve: ({ notice }) => notice.type }),
  title: t.string({ description: 'What happened.', resolve: ({ notice }) => notice.title }),
  severity: t.field({
    type: SeverityEnum,
    description: 'How serious it is.',
    resolve: ({ notice }) => notice.severity,
  }),
  status: t.expose('status', { type: StatusEnum, description: 'How far it has come.' }),
  attempts: t.exposeInt('attempts', { description: 'How many attempts have begun.' }),
  nextAttemptAt: t.field({
    type: 'DateTime',
    nullable: true,
    description: 'While it is pending, the earliest time of another attempt.',
    resolve: ({ status, dueAt }) => (status === 'PENDING' ? dueAt : null),
  }),
  lastError: t.exposeString('lastError', { nullable: true, description: 'Why the latest attempt failed, if it did.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was queued.' }),
  deliveredAt: t.expose('deliveredAt', { type: 'DateTime', nullable: true, description: 'When it was accepted.' }),
}));

const CreatedRef = builder
  .objectRef<Awaited<ReturnType<typeof createChannel>>>('CreatedNotificationChannel')
  .implement({
    description: 'A new channel.',
    fields: (t) => ({
      channel: t.expose('channel', { type: ChannelRef, description: 'The channel.' }),
      signingSecret: t.exposeString('signingSecret', {
        nullable: true,
        description: 'For a webhook, what its receiver verifies signatures with. It is shown only this once.',
      }),
    }),
  });

const EmailInput = builder.inputType('EmailChannelInput', {
  description: 'A mail server, and whom to write to.',
  fields: (t) => ({
    host: t.string({ required: true, description: "The SMTP server's name." }),
    port: t.int({ description: 'Left out, the usual one for `security`.' }),
    security: t.field({ type: SecurityEnum, description: 'Left out, STARTTLS.' }),
    username: t.string({ description: 'To sign in with.' }),
    password: t.string({ description: 'Stored encrypted, and never returned.' }),
    from: t.string({ required: true, description: "The sender's plain address." }),
    to: t.stringList({ required: true, description: 'Up to 50 plain addresses.' }),
  }),
});

const CreateInput = builder.inputType('CreateNotificationChannelInput', {
  description: 'A channel, with exactly one of `webhookUrl`, `slackUrl` and `email`.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'What people call it.' }),
    minSeverity: t.field({ type: SeverityEnum, description: 'Left out, LOW: it is told of everything.' }),
    webhookUrl: t.string({ description: 'Where to post signed JSON. Stored encrypted, and never returned.' }),
    slackUrl: t.string({ description: "A Slack incoming webhook's URL. Stored encrypted, and never returned." }),
    email: t.field({ type: EmailInput, description: 'How to send mail.' }),
  }),
});

const UpdateInput = builder.inputType('UpdateNotificationChannelInput', {
  description: 'Changes to a channel. What is left out stays.',
  fields: (t) => ({
    name: t.string({ description: 'What people call it.' }),
    minSeverity: t.field({ type: SeverityEnum, description: 'It is told of nothing less severe.' }),
    enabled: t.boolean({ description: 'False also cancels its pending deliveries.' }),
  }),
});

const ChannelConnection = connectionRef(ChannelRef);
const DeliveryConnection = connectionRef(DeliveryRef);

builder.queryFields((t) => ({
  notificationChannels: t.field({
    type: ChannelConnection,
    description: 'The notification channels, oldest first.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => channelRows.page(ctx, args),
  }),
  notificationDeliveries: t.field({
    type: DeliveryConnection,
    description: 'The deliveries of the last 30 days, newest first.',
    args: { ...pageArgs(t.arg), channelId: t.arg.id(), status: t.arg({ type: StatusEnum }) },
    resolve: (_, args, ctx) => listDeliveries(ctx, args),
  }),
}));

builder.mutationFields((t) => ({
  createNotificationChannel: t.field({
    type: CreatedRef,
    description: 'Adds a channel, which is told of what happens from now on.',
    args: { input: t.arg({ type: CreateInput, required: true }) },
    resolve: (_, { input }, ctx) => createChannel(ctx, input),
  }),
  updateNotificationChannel: t.field({
    type: ChannelRef,
    description: 'Renames, enables or disables a channel, or sets its minimum severity.',
    args: { id: t.arg.id({ required: true }), input: t.arg({ type: UpdateInput, required: true }) },
    resolve: (_, { id, input }, ctx) => updateChannel(ctx, id, input),
  }),
  deleteNotificationChannel: t.id({
    description: 'Deletes a channel with its deliveries, and returns its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => deleteChannel(ctx, id),
  }),
  testNotificationChannel: t.field({
    type: DeliveryRef,
    description: 'Sends a test, also to a disabled channel, and waits for the outcome. It is not retried.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => testChannel(ctx, id),
  }),
}));
