import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionRef } from '../decisions/refs.ts';
import { listSends, outcomeOf, sendRows } from './service/log.ts';
import type { MailSend, MailSendOutcome } from './tables.ts';

const Status = enumOf<MailSendOutcome['status']>('MailSendStatus', 'How an attempt to send ended.', {
  SENT: 'The SMTP server took the message, for at least one recipient.',
  FAILED: 'The message certainly did not leave.',
  UNKNOWN: 'The connection ended before the server answered. It is not retried.',
});

const OutcomeRef = builder.objectRef<MailSendOutcome>('MailSendOutcome').implement({
  description: 'The second entry of an attempt to send.',
  fields: (t) => ({
    status: t.expose('status', { type: Status, description: 'How it ended.' }),
    accepted: t.exposeStringList('accepted', { description: 'Recipients for whom the server took the message.' }),
    rejected: t.exposeStringList('rejected', { description: 'Recipients for whom it refused the message.' }),
    detail: t.exposeString('detail', { description: "The server's last reply, or the error." }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it ended.' }),
  }),
});

const AttachmentRef = builder.objectRef<MailSend['attachments'][number]>('MailSendAttachment').implement({
  description: 'A document as it was attached.',
  fields: (t) => ({
    name: t.exposeString('name', { description: "The document's name." }),
    sha256: t.exposeString('sha256', { description: 'Of its content, in hex.' }),
  }),
});

const SendRef = nodeRef('MailSend', sendRows.find);

implementNode(SendRef, 'An attempt to send a message, written before the message left.', (t) => ({
  accountId: t.exposeID('accountId', { description: 'The mail account, which may have been removed since.' }),
  agent: t.field(agentOf('Who sent it.')),
  decision: t.field({
    type: DecisionRef,
    description: 'What allowed it. Its arguments hold the subject and the text.',
    resolve: ({ decisionId }, _, ctx) => DecisionRef.load(ctx, decisionId),
  }),
  messageId: t.exposeString('messageId', { description: 'The Message-ID header.' }),
  recipients: t.exposeStringList('recipients', { description: 'The SMTP envelope: To, Cc and Bcc.' }),
  attachments: t.expose('attachments', { type: [AttachmentRef], description: 'The attached documents.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was attempted.' }),
  outcome: t.field({
    type: OutcomeRef,
    nullable: true,
    description: 'Null while it is under way, and for good if the node was lost meanwhile.',
    resolve: ({ id }, _, ctx) => outcomeOf(ctx, id),
  }),
}));

const SendConnection = connectionRef(SendRef);

builder.queryField('mailSends', (t) =>
  t.field({
    type: SendConnection,
    description: 'The send log, newest first.',
    args: { ...pageArgs(t.arg), accountId: t.arg.id(), agentId: t.arg.id() },
    resolve: (_, args, ctx) => listSends(ctx, args),
  }),
);
