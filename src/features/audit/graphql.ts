import { builder } from '../../graphql/builder.ts';
import { periodArgs } from '../../graphql/connection.ts';
import { eraseArguments, exportPage, planExport } from './service.ts';

const LogEnum = builder.enumType('AuditLog', {
  description: "One of an organization's two hash chains.",
  values: {
    EVENTS: { value: 'events', description: 'Changes. Needs the scope events:read.' },
    DECISIONS: { value: 'decisions', description: 'Decisions and their results. Needs the scope decisions:read.' },
  } as const,
});

const ExportRef = builder.objectRef<Awaited<ReturnType<typeof planExport>>>('AuditExport').implement({
  description: 'The stretch of a log that an export covers.',
  fields: (t) => ({
    organizationId: t.exposeID('organizationId', { description: 'Whose log it is.' }),
    after: t.expose('after', { type: 'SafeInt', description: 'The number of the entry before the first, or 0.' }),
    previousHash: t.exposeString('previousHash', { description: 'The hash of that entry, or empty.' }),
    through: t.expose('through', { type: 'SafeInt', description: 'The number of the last entry.' }),
    headHash: t.exposeString('headHash', { description: 'The hash of that entry, or empty.' }),
    fields: t.exposeStringList('fields', { description: 'Every field that its entries can have.' }),
  }),
});

const PageRef = builder.objectRef<Awaited<ReturnType<typeof exportPage>>>('AuditExportPage').implement({
  description: 'Consecutive entries of a log, bounded in number and in size.',
  fields: (t) => ({
    lines: t.exposeString('lines', { description: 'The entries, oldest first, as JSON Lines.' }),
    through: t.expose('through', { type: 'SafeInt', description: 'Pass as `after` to get the next page.' }),
  }),
});

const EraseInput = builder.inputType('EraseArgumentsInput', {
  description: 'Which decisions to erase the arguments of: those that match all that is given.',
  fields: (t) => ({
    decisionIds: t.idList({ description: 'At most 1,000.' }),
    sessionId: t.id({ description: "This session's." }),
    agentId: t.id({ description: "This agent's." }),
    before: t.field({ type: 'DateTime', description: 'Those made before this moment.' }),
    reason: t.string({ description: 'For the record, from which it cannot be erased.' }),
  }),
});

const ErasureRef = builder.objectRef<{ count: number }>('Erasure').implement({
  description: 'What an erasure did.',
  fields: (t) => ({
    count: t.expose('count', { type: 'SafeInt', description: 'How many decisions lost their arguments just now.' }),
  }),
});

builder.queryFields((t) => ({
  auditExport: t.field({
    type: ExportRef,
    description: 'Where an export of a log, or of a period of it, begins and ends.',
    args: { log: t.arg({ type: LogEnum, required: true }), ...periodArgs(t.arg) },
    resolve: (_, { log, ...period }, ctx) => planExport(ctx, log, period),
  }),
  auditExportPage: t.field({
    type: PageRef,
    description: 'The next entries of an export: those behind `after`, and no further than `through`.',
    args: {
      log: t.arg({ type: LogEnum, required: true }),
      after: t.arg({ type: 'SafeInt', required: true }),
      through: t.arg({ type: 'SafeInt', required: true }),
    },
    resolve: (_, { log, ...range }, ctx) => exportPage(ctx, log, range),
  }),
}));

builder.mutationField('eraseArguments', (t) =>
  t.field({
    type: ErasureRef,
    description: 'Erases the logged arguments of calls for good, and cancels their open approvals. Safe to repeat.',
    args: { input: t.arg({ type: EraseInput, required: true }) },
    resolve: (_, { input }, ctx) => eraseArguments(ctx, input),
  }),
);
