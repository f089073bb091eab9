import { builder } from '../../../graphql/builder.ts';
import { revisionArgs } from '../../versions/refs.ts';
import { EffectEnum, PermissionsVersionRef, TierEnum } from '../refs.ts';
import {
  addWorkflow,
  restorePermissions,
  setAgentPermission,
  setAgentTier,
  setCeilings,
  setDefaultPermission,
} from '../service/edits.ts';

const LimitInput = builder.inputType('LimitInput', {
  description: 'At most `max` units per agent in any rolling window of `windowSeconds`.',
  fields: (t) => ({
    max: t.int({ required: true, description: 'Zero refuses everything.' }),
    windowSeconds: t.int({ required: true, description: 'From one second to 366 days.' }),
  }),
});

const PermissionInput = builder.inputType('PermissionInput', {
  description: 'What is to happen to calls in a workflow.',
  fields: (t) => ({
    effect: t.field({ type: EffectEnum, required: true, description: 'What it does with a call.' }),
    limit: t.field({ type: LimitInput, description: 'Required for, and only for, LIMIT.' }),
  }),
});

const CeilingInput = builder.inputType('CeilingInput', {
  description: 'A restriction on every agent, which no cell can loosen.',
  fields: (t) => ({
    workflow: t.string({ required: true, description: "A workflow's key. On run_assistant it binds every call." }),
    permission: t.field({ type: PermissionInput, required: true, description: 'The restriction.' }),
    when: t.string({
      description:
        'A CEL condition such as `call.arguments.amount > 100`. Left out, or when it fails, the ceiling holds.',
    }),
  }),
});

const type = PermissionsVersionRef;

builder.mutationFields((t) => {
  const revision = revisionArgs(t.arg);
  const agentId = t.arg.id({ required: true });
  const workflow = t.arg.string({ required: true, description: "A workflow's key." });
  return {
    addWorkflow: t.field({
      type,
      description: 'Adds a workflow, whose default starts at DENY.',
      args: { key: t.arg.string({ required: true }), name: t.arg.string({ required: true }), ...revision },
      resolve: (_, args, ctx) => addWorkflow(ctx, args),
    }),
    setCeilings: t.field({
      type,
      description: 'Replaces all the ceilings.',
      args: { ceilings: t.arg({ type: [CeilingInput], required: true }), ...revision },
      resolve: (_, args, ctx) => setCeilings(ctx, args),
    }),
    setDefaultPermission: t.field({
      type,
      description: 'Sets what agents without an override get.',
      args: { workflow, permission: t.arg({ type: PermissionInput, required: true }), ...revision },
      resolve: (_, args, ctx) => setDefaultPermission(ctx, args),
    }),
    setAgentPermission: t.field({
      type,
      description: "Sets one cell, which makes the agent's tier CUSTOM. A null permission goes back to inheriting.",
      args: { agentId, workflow, permission: t.arg({ type: PermissionInput }), ...revision },
      resolve: (_, args, ctx) => setAgentPermission(ctx, args),
    }),
    setAgentTier: t.field({
      type,
      description: "Writes the agent's cells for every workflow but run_assistant. CUSTOM keeps them as they are.",
      args: { agentId, tier: t.arg({ type: TierEnum, required: true }), ...revision },
      resolve: (_, args, ctx) => setAgentTier(ctx, args),
    }),
    restorePermissions: t.field({
      type,
      description: 'Adds a version that equals an earlier one. Agents created since then keep their rows.',
      args: { version: t.arg.int({ required: true }), ...revision },
      resolve: (_, args, ctx) => restorePermissions(ctx, args),
    }),
  };
});
