import { builder, GATED } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { agentOf } from '../agents/refs.ts';
import { DecisionConnection } from '../decisions/refs.ts';
import { InterventionRef } from '../interventions/refs.ts';
import { confirmStop, listReceipts, listUnfinishedCalls } from './service.ts';
import { type Receipt, receiptId } from './store.ts';

const ReceiptRef = builder.objectRef<Receipt>('StopReceipt').implement({
  description: 'Whether one agent has said that it has stopped.',
  fields: (t) => ({
    id: t.id({ description: 'For caches.', resolve: receiptId }),
    agent: t.field(agentOf('The agent that was stopped.')),
    intervention: t.field({
      type: InterventionRef,
      description: 'The stop.',
      resolve: ({ interventionId }, _, ctx) => InterventionRef.load(ctx, interventionId),
    }),
    confirmedAt: t.expose('confirmedAt', { type: 'DateTime', nullable: true, description: 'Null until it confirms.' }),
  }),
});

const ReceiptConnection = connectionRef(ReceiptRef);

builder.objectFields(InterventionRef, (t) => ({
  receipts: t.field({
    type: ReceiptConnection,
    description: "For a pause, kill or pause-all: each agent that it stopped. Not for an agent's key.",
    args: { ...pageArgs(t.arg), confirmed: t.arg.boolean() },
    resolve: (stop, args, ctx) => listReceipts(ctx, stop, args),
  }),
  unfinishedCalls: t.field({
    type: DecisionConnection,
    description:
      "For a pause, kill or pause-all: calls allowed before it that have no result yet. Not for an agent's key.",
    args: {
      ...pageArgs(t.arg),
      lookbackSeconds: t.arg.int({ description: 'How long before the stop to look. Left out, an hour.' }),
    },
    resolve: (stop, args, ctx) => listUnfinishedCalls(ctx, stop, args),
  }),
}));

builder.mutationField('confirmStop', (t) =>
  t.field({
    type: ReceiptRef,
    description: 'As the calling agent: says that nothing of it is running any more. A repeat changes nothing.',
    extensions: GATED,
    args: { interventionId: t.arg.id({ required: true }) },
    resolve: (_, { interventionId }, ctx) => confirmStop(ctx, interventionId),
  }),
);
