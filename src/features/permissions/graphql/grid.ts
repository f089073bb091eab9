import type { Ceiling, Permission } from '../../../engine/grid.ts';
import { builder, enumOf } from '../../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../../graphql/connection.ts';
import { AgentRef } from '../../agents/refs.ts';
import { implementVersion } from '../../versions/refs.ts';
import { BUILT_IN_WORKFLOWS } from '../entries.ts';
import { EffectEnum, LimitRef, PermissionSourceEnum, PermissionsVersionRef, TierEnum, WorkflowRef } from '../refs.ts';
import {
  type AgentRow,
  agentRow,
  changesOf,
  gridDiff,
  gridVersion,
  gridVersionRows,
  listWorkflows,
  type PlacedCell,
  type PlacedWorkflow,
  rowsAt,
  type ToolEntry,
  toolsAt,
} from '../service/grid.ts';
import type { EntryKind, GridChange } from '../tables.ts';

WorkflowRef.implement({
  description: `A kind of action that permissions are set on. Built in: ${[...BUILT_IN_WORKFLOWS.keys()].join(', ')}.`,
  fields: (t) => ({
    id: t.exposeID('id', { description: 'For caches.' }),
    key: t.exposeString('key', { description: 'What inputs call it.' }),
    name: t.exposeString('name', { description: 'For people.' }),
    builtIn: t.boolean({
      description: 'Whether every organization has it.',
      resolve: ({ key }) => BUILT_IN_WORKFLOWS.has(key),
    }),
  }),
});

LimitRef.implement({
  description: 'At most `max` units per agent in any rolling window of `windowSeconds`.',
  fields: (t) => ({
    max: t.exposeInt('max', { description: 'A call costs one unit per distinct recipient, else one.' }),
    windowSeconds: t.exposeInt('windowSeconds', { description: 'The length of the window.' }),
  }),
});

const PermissionRef = builder.objectRef<Permission>('Permission').implement({
  description: 'What happens to calls in a workflow.',
  fields: (t) => ({
    effect: t.expose('effect', { type: EffectEnum, description: 'What it does with a call.' }),
    limit: t.field({ type: LimitRef, nullable: true, description: 'Set for LIMIT.', resolve: ({ limit }) => limit }),
  }),
});

const CellRef = builder.objectRef<PlacedCell>('PermissionCell').implement({
  description: 'One agent in one workflow.',
  fields: (t) => ({
    id: t.exposeID('id', { description: 'For caches.' }),
    workflow: t.expose('workflow', { type: WorkflowRef, description: 'The column.' }),
    override: t.expose('override', { type: PermissionRef, nullable: true, description: 'Null means inherit.' }),
    effective: t.expose('effective', {
      type: PermissionRef,
      description: 'The strictest of the cell and the ceilings that always hold.',
    }),
    source: t.expose('source', { type: PermissionSourceEnum, description: 'Where `effective` comes from.' }),
  }),
});

const CeilingRef = builder.objectRef<Omit<Ceiling, 'workflow'> & { workflow: PlacedWorkflow }>('Ceiling').implement({
  description: 'A restriction on every agent, which no cell can loosen.',
  fields: (t) => ({
    workflow: t.expose('workflow', {
      type: WorkflowRef,
      description: 'Where it applies; on run_assistant, to every call.',
    }),
    permission: t.expose('permission', { type: PermissionRef, description: 'The restriction.' }),
    when: t.exposeString('when', { nullable: true, description: 'A CEL condition. Null means always.' }),
  }),
});

const DefaultRef = builder.objectRef<PlacedWorkflow>('DefaultPermission').implement({
  description: 'What agents without an override get.',
  fields: (t) => ({
    workflow: t.field({ type: WorkflowRef, description: 'The column.', resolve: (workflow) => workflow }),
    permission: t.expose('default', { type: PermissionRef, description: 'The default.' }),
  }),
});

const RowRef = builder.objectRef<AgentRow>('PermissionRow').implement({
  description: "One agent's row in a version of the grid.",
  fields: (t) => ({
    agent: t.expose('agent', { type: AgentRef, description: 'The agent, as it is now.' }),
    tier: t.field({ type: TierEnum, description: 'Its tier in this version.', resolve: ({ row }) => row.tier }),
    cells: t.expose('cells', { type: [CellRef], description: 'One per workflow.' }),
    disabledTools: t.stringList({
      description: 'Tools switched off for it.',
      resolve: ({ row }) => [...row.toolsOff].sort(),
    }),
  }),
});

const AssignmentRef = builder.objectRef<ToolEntry>('ToolAssignment').implement({
  description: "One tool's settings in a version of the grid.",
  fields: (t) => ({
    toolName: t.exposeString('key', { description: "The tool's name." }),
    workflowKey: t.string({
      nullable: true,
      description: 'Null while unassigned.',
      resolve: ({ value }) => value.workflow,
    }),
    recipientArguments: t.stringList({
      description: 'Arguments that hold recipients.',
      resolve: ({ value }) => value.recipientArguments ?? [],
    }),
    enabled: t.boolean({ description: "The organization's switch.", resolve: ({ value }) => value.enabled }),
  }),
});

const ChangeKind = enumOf<EntryKind>('PermissionChangeKind', 'A part of the grid.', {
  WORKFLOW: 'A workflow.',
  DEFAULT: "A workflow's default.",
  CEILINGS: "A workflow's ceilings.",
  TOOL: "A tool's workflow, recipient arguments and switch.",
  TIER: "An agent's tier.",
  OVERRIDE: "An agent's cell.",
  SWITCH: "An agent's switch for a tool.",
});

const ChangeRef = builder.objectRef<GridChange>('PermissionChange').implement({
  description: 'One thing that a version changed.',
  fields: (t) => ({
    kind: t.expose('kind', { type: ChangeKind, description: 'Which part of the grid.' }),
    agent: t.field({
      type: AgentRef,
      nullable: true,
      description: 'Null for what holds for the whole organization.',
      resolve: ({ agentId }, _, ctx) => AgentRef.find(ctx, agentId || null),
    }),
    key: t.string({
      nullable: true,
      description: "The workflow's key or the tool's name.",
      resolve: ({ key }) => key || null,
    }),
    before: t.expose('before', { type: 'JSON', nullable: true, description: 'Null if it was not set.' }),
    after: t.expose('after', { type: 'JSON', nullable: true, description: 'Null if it is no longer set.' }),
  }),
});

const RowConnection = connectionRef(RowRef);
const AssignmentConnection = connectionRef(AssignmentRef);
const VersionConnection = connectionRef(PermissionsVersionRef);

implementVersion(PermissionsVersionRef, {
  description: 'The whole permission grid as one change left it.',
  diff: gridDiff,
  fields: (t) => ({
    changes: t.field({
      type: [ChangeRef],
      description: 'What changed, as data.',
      resolve: ({ number }, _, ctx) => changesOf(ctx, number),
    }),
    defaults: t.field({
      type: [DefaultRef],
      description: 'Each workflow with its default.',
      resolve: ({ number }, _, ctx) => listWorkflows(ctx, number),
    }),
    ceilings: t.field({
      type: [CeilingRef],
      description: 'The ceilings, by workflow.',
      resolve: async ({ number }, _, ctx) =>
        (await listWorkflows(ctx, number)).flatMap((workflow) =>
          workflow.ceilings.map((ceiling) => ({ ...ceiling, workflow })),
        ),
    }),
    rows: t.field({
      type: RowConnection,
      description: 'The agents by workflows, oldest agent first.',
      args: { ...pageArgs(t.arg), search: t.arg.string({ description: 'Part of a handle or a name.' }) },
      resolve: (version, args, ctx) => rowsAt(ctx, version, args),
    }),
    tools: t.field({
      type: AssignmentConnection,
      description: "The tools' settings, by name.",
      args: pageArgs(t.arg),
      resolve: (version, args, ctx) => toolsAt(ctx, version, args),
    }),
  }),
});

builder.objectFields(AgentRef, (t) => ({
  tier: t.field({
    type: TierEnum,
    description: 'CUSTOM unless its cells were last set by a tier.',
    resolve: async (agent, _, ctx) => (await agentRow(ctx, agent)).row.tier,
  }),
  permissions: t.field({
    type: [CellRef],
    description: "This agent's row of the grid: one cell per workflow.",
    resolve: async (agent, _, ctx) => (await agentRow(ctx, agent)).cells,
  }),
  disabledTools: t.stringList({
    description: 'The tools that are switched off for this agent in particular.',
    resolve: async (agent, _, ctx) => [...(await agentRow(ctx, agent)).row.toolsOff].sort(),
  }),
}));

builder.queryFields((t) => ({
  workflows: t.field({
    type: [WorkflowRef],
    description: 'The built-in workflows, then the added ones.',
    resolve: (_, __, ctx) => listWorkflows(ctx),
  }),
  permissions: t.field({
    type: PermissionsVersionRef,
    description: 'The permission grid, whole.',
    args: { version: t.arg.int({ description: 'Left out, the current one.' }) },
    resolve: (_, { version }, ctx) => gridVersion(ctx, version),
  }),
  permissionsVersions: t.field({
    type: VersionConnection,
    description: "The grid's history, newest first.",
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => gridVersionRows.page(ctx, args),
  }),
}));
