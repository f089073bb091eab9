import { EVENT_TYPES } from '../../db/event-types.ts';
import { ActorRef } from '../../graphql/actor.ts';
import { builder, enumOf, itself } from '../../graphql/builder.ts';
import { connectionRef, pageArgs, periodArgs, resumeArg } from '../../graphql/connection.ts';
import { findNode, implementNode, NodeRef, nodeRef, nullIfForbidden } from '../../graphql/node.ts';
import { AgentRef } from '../agents/refs.ts';
import { eventRows, followEvents, listEvents, verifyAuditLog } from './service.ts';
import type { ChainVerification } from './verify.ts';

const EventRef = nodeRef('Event', eventRows.find);

const EventType = enumOf('EventType', 'A kind of change.', EVENT_TYPES);

implementNode(EventRef, "One entry of the organization's audit log, which is also its event stream.", (t) => ({
  sequence: t.expose('sequence', {
    type: 'SafeInt',
    description: '1, 2, 3, ... within the organization, in commit order, with no gaps.',
  }),
  cursor: t.string({
    description: 'Pass as `after` to resume a subscription behind this event.',
    resolve: ({ sequence }) => String(sequence),
  }),
  type: t.expose('type', { type: EventType, description: 'What happened.' }),
  actor: t.expose('actor', { type: ActorRef, description: 'Who did it.' }),
  subjectId: t.exposeID('subjectId', { description: 'The id of what it happened to.' }),
  subject: t.field({
    type: NodeRef,
    nullable: true,
    description: 'What it happened to, as that is now. Null if it is gone, or not yours to read.',
    resolve: ({ subjectId }, _, ctx) => findNode(ctx, subjectId)?.catch(nullIfForbidden),
  }),
  agent: t.field({
    type: AgentRef,
    nullable: true,
    description: 'Set when the event concerns one agent only.',
    resolve: ({ agentId }, _, ctx) => AgentRef.find(ctx, agentId),
  }),
  before: t.expose('before', { type: 'JSON', nullable: true, description: 'What the change replaced.' }),
  after: t.expose('after', { type: 'JSON', nullable: true, description: 'What the change set.' }),
  hash: t.exposeString('hash', { description: 'Covers this event and, through the one before, all earlier ones.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it happened.' }),
}));

const ChainRef = builder.objectRef<ChainVerification>('ChainVerification').implement({
  description: 'The result of recomputing one hash chain.',
  fields: (t) => ({
    intact: t.exposeBoolean('intact', { description: 'Whether no entry was altered, removed or reordered.' }),
    firstBrokenSequence: t.expose('firstBrokenSequence', {
      type: 'SafeInt',
      nullable: true,
      description: 'Where it first fails.',
    }),
    headSequence: t.expose('headSequence', { type: 'SafeInt', description: 'The number of the last entry.' }),
    headHash: t.exposeString('headHash', {
      nullable: true,
      description: 'The hash of the last entry. Note it elsewhere to catch a log that is rewritten whole.',
    }),
  }),
});

const VerificationRef = builder.objectRef<Awaited<ReturnType<typeof verifyAuditLog>>>('AuditVerification').implement({
  description: 'The result of recomputing the chains of events and of decisions.',
  fields: (t) => ({
    intact: t.boolean({
      description: 'Whether both are intact.',
      resolve: ({ events, decisions }) => events.intact && decisions.intact,
    }),
    firstBrokenSequence: t.field({
      type: 'SafeInt',
      nullable: true,
      description: 'Where the events first fail, else where the decisions do.',
      resolve: ({ events, decisions }) => events.firstBrokenSequence ?? decisions.firstBrokenSequence,
    }),
    headHash: t.string({
      nullable: true,
      description: 'The hash of the last event.',
      resolve: ({ events }) => events.headHash,
    }),
    events: t.expose('events', { type: ChainRef, description: 'The chain of events.' }),
    decisions: t.expose('decisions', { type: ChainRef, description: 'The chain of decisions and results.' }),
  }),
});

const EventConnection = connectionRef(EventRef, 'log');

builder.queryFields((t) => ({
  events: t.field({
    type: EventConnection,
    description: 'The audit log, newest first.',
    args: {
      ...pageArgs(t.arg),
      types: t.arg({ type: [EventType] }),
      actorId: t.arg.id(),
      subjectId: t.arg.id(),
      agentId: t.arg.id(),
      ...periodArgs(t.arg),
    },
    resolve: (_, args, ctx) => listEvents(ctx, args),
  }),
  verifyAuditLog: t.field({
    type: VerificationRef,
    description: 'Reads the whole log, and recomputes its hashes.',
    resolve: (_, __, ctx) => verifyAuditLog(ctx),
  }),
}));

builder.subscriptionField('events', (t) =>
  t.field({
    type: EventRef,
    description: 'Each event as it happens.',
    args: { ...resumeArg(t.arg), types: t.arg({ type: [EventType] }) },
    subscribe: (_, args, ctx) => followEvents(ctx, args),
    resolve: itself,
  }),
);
