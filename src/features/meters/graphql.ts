import { present } from '../../common/maps.ts';
import { builder } from '../../graphql/builder.ts';
import { AgentRef } from '../agents/refs.ts';
import { LimitRef, PermissionSourceEnum, WorkflowRef } from '../permissions/refs.ts';
import { type Budget, budgetsOf } from './service.ts';

const BudgetRef = builder.objectRef<Budget>('Budget').implement({
  description: 'What is left of one limit for one agent.',
  fields: (t) => ({
    id: t.exposeID('id', { description: 'For caches.' }),
    workflow: t.field({
      type: WorkflowRef,
      description: 'Where the limit is set.',
      resolve: async ({ workflow }, _, ctx) => present(await WorkflowRef.find(ctx, workflow)),
    }),
    limit: t.expose('limit', { type: LimitRef, description: 'The limit.' }),
    source: t.expose('source', { type: PermissionSourceEnum, description: 'Where the limit comes from.' }),
    when: t.exposeString('when', { nullable: true, description: "The ceiling's condition, if it has one." }),
    used: t.expose('used', { type: 'SafeInt', description: 'Units charged in the current window.' }),
    remaining: t.exposeInt('remaining', { description: 'Units that fit now.' }),
    nextFreeAt: t.expose('nextFreeAt', {
      type: 'DateTime',
      nullable: true,
      description: 'When `remaining` next rises; null if it is at its most.',
    }),
  }),
});

builder.objectField(AgentRef, 'budgets', (t) =>
  t.field({
    type: [BudgetRef],
    description: 'Every limit that can bind this agent, from its cells and from ceilings.',
    resolve: ({ id }, _, ctx) => budgetsOf(ctx, id),
  }),
);
