import type { Cell, Effect, Limit, Tier } from '../../engine/grid.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import { findWorkflow, gridVersionRows, type PlacedWorkflow } from './service/grid.ts';

export const PermissionsVersionRef = nodeRef('PermissionsVersion', gridVersionRows.find);

export const WorkflowRef = Object.assign(builder.objectRef<PlacedWorkflow>('Workflow'), { find: findWorkflow });

export const LimitRef = builder.objectRef<Limit>('Limit');

export const EffectEnum = enumOf<Effect>('Effect', 'What a permission does with a call.', {
  ALLOW: 'Lets it run.',
  LIMIT: 'Lets it run while the limit has room.',
  ASK: 'Holds it for a person.',
  DENY: 'Refuses it.',
});

export const TierEnum = enumOf<Tier>('AutonomyTier', 'A ready-made row of the grid. It leaves run_assistant alone.', {
  OBSERVE: 'Every workflow is denied, also those added later.',
  ASSIST: 'Every workflow asks.',
  ACT: 'Every workflow is allowed, with apply_scenario at 3 and send_communication at 20 units an hour.',
  CUSTOM: 'The cells were set one by one, or inherit.',
});

export const PermissionSourceEnum = enumOf<Cell['source']>('PermissionSource', 'Where a permission comes from.', {
  DEFAULT: "The organization's default.",
  OVERRIDE: "The agent's own cell.",
  CEILING: 'A ceiling.',
});
