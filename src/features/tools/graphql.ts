import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nullIfForbidden } from '../../graphql/node.ts';
import { AgentRef } from '../agents/refs.ts';
import { CoverageEnum } from '../flow/refs.ts';
import { toolsWith } from '../flow/service/read.ts';
import { WorkflowRef } from '../permissions/refs.ts';
import { McpServerRef } from '../upstreams/refs.ts';
import { revisionArgs } from '../versions/refs.ts';
import { suggestWorkflow } from './definitions.ts';
import { ToolRef } from './refs.ts';
import { acceptToolChange, adoptMcpTools, dismissTools, registerTools, setToolEnabled } from './service/edits.ts';
import { listOfferedTools, listTools, pendingChangeOf, settingsOf } from './service/queries.ts';

const ToolChange = builder.objectRef<NonNullable<ReturnType<typeof pendingChangeOf>>>('ToolChange').implement({
  description: "How an upstream's tool now differs from what was accepted.",
  fields: (t) => ({
    diff: t.string({
      description: 'Lines removed (-) and added (+), with invisible characters escaped.',
      resolve: ({ diff }) => diff(),
    }),
    definition: t.expose('definition', { type: 'JSON', description: 'What the server lists now.' }),
    digest: t.exposeString('digest', { description: 'Names this very change, for acceptToolChange.' }),
  }),
});

implementNode(ToolRef, 'Something that an agent can invoke.', (t) => ({
  name: t.exposeString('name', { description: 'What calls name it. Letter case matters.' }),
  description: t.exposeString('description', { nullable: true, description: 'What it does.' }),
  workflow: t.field({
    type: WorkflowRef,
    nullable: true,
    description: 'Null until someone assigns one, and until then every call is denied.',
    resolve: async ({ name }, _, ctx) => WorkflowRef.find(ctx, (await settingsOf(ctx, name)).workflow),
  }),
  recipientArguments: t.stringList({
    description: 'The arguments that hold recipients.',
    resolve: async ({ name }, _, ctx) => (await settingsOf(ctx, name)).recipientArguments ?? [],
  }),
  enabled: t.boolean({
    description: "The organization's switch. An agent's own switches are on Agent.",
    resolve: async ({ name }, _, ctx) => (await settingsOf(ctx, name)).enabled,
  }),
  server: t.field({
    type: McpServerRef,
    nullable: true,
    description: 'The MCP server that lists it. Null too without mcpServers:read.',
    resolve: ({ serverId }, _, ctx) => McpServerRef.find(ctx, serverId)?.catch(nullIfForbidden),
  }),
  upstreamName: t.exposeString('upstreamName', {
    nullable: true,
    description: "Its MCP server's own name for it, which flow rules use.",
  }),
  definition: t.expose('definition', { type: 'JSON', nullable: true, description: 'Its accepted MCP definition.' }),
  suggestedWorkflow: t.field({
    type: WorkflowRef,
    nullable: true,
    description: "For an MCP server's tool: a guess from its name and from the server's own, unverified annotations.",
    resolve: ({ definition }, _, ctx) => WorkflowRef.find(ctx, definition && suggestWorkflow(definition)),
  }),
  pendingChange: t.field({
    type: ToolChange,
    nullable: true,
    description: 'While there is one, the tool is held: unlisted, and every call denied. Always null to an agent.',
    resolve: (tool, _, ctx) => pendingChangeOf(ctx, tool),
  }),
  withdrawn: t.boolean({
    description: 'Its MCP server was removed, or no longer lists it.',
    resolve: ({ upstreamName, serverId }) => upstreamName !== null && serverId === null,
  }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was registered, or first called.' }),
}));

const ToolInput = builder.inputType('ToolInput', {
  description: 'A tool to add or update. Of an existing one, what is left out stays as it is.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'What calls name it.' }),
    description: t.string({ description: 'What it does.' }),
    workflow: t.string({
      required: true,
      description: "A workflow's key. Tools that only read belong to run_assistant.",
    }),
    recipientArguments: t.stringList({
      description: 'Arguments that hold recipients. A call costs one unit per distinct recipient, else one.',
    }),
  }),
});

const ToolConnection = connectionRef(ToolRef);

builder.objectField(AgentRef, 'tools', (t) =>
  t.field({
    type: ToolConnection,
    description:
      'The tools offered to this agent, by name. Switched-off, unassigned, held and denied tools are absent.',
    args: pageArgs(t.arg),
    resolve: (agent, args, ctx) => listOfferedTools(ctx, agent.id, args),
  }),
);

builder.queryField('tools', (t) =>
  t.field({
    type: ToolConnection,
    description: "All tools, by name. An agent's own key gets those offered to it.",
    args: {
      ...pageArgs(t.arg),
      workflow: t.arg.string(),
      assigned: t.arg.boolean({ description: 'False gives the tools that wait to be adopted.' }),
      enabled: t.arg.boolean(),
      coverage: t.arg({ type: CoverageEnum, description: 'Under the active flow policy. Needs flowPolicy:read.' }),
      serverId: t.arg.id({ description: 'Those that this MCP server lists.' }),
      held: t.arg.boolean({ description: 'True gives the tools whose change waits for a person.' }),
      search: t.arg.string({ description: 'Part of a name or a description.' }),
    },
    resolve: async (_, args, ctx) =>
      listTools(ctx, { ...args, names: args.coverage && (await toolsWith(ctx, args.coverage)) }),
  }),
);

builder.mutationFields((t) => ({
  registerTools: t.field({
    type: [ToolRef],
    description: 'Adds tools, or updates them by name. This also adopts unassigned ones.',
    args: { tools: t.arg({ type: [ToolInput], required: true }), ...revisionArgs(t.arg) },
    resolve: (_, args, ctx) => registerTools(ctx, args),
  }),
  adoptMcpTools: t.field({
    type: [ToolRef],
    description: "Gives an MCP server's unassigned tools their suggested workflows, and returns them. Skips held ones.",
    args: {
      serverId: t.arg.id({ required: true }),
      names: t.arg.stringList({ description: 'Left out, all of them.' }),
      ...revisionArgs(t.arg),
    },
    resolve: (_, args, ctx) => adoptMcpTools(ctx, args),
  }),
  acceptToolChange: t.field({
    type: ToolRef,
    description:
      'Releases a held tool with its new definition. CONFLICT if it has changed again; one that is not held stays as it is.',
    args: {
      tool: t.arg.string({ required: true, description: 'Its name or id.' }),
      digest: t.arg.string({ required: true, description: 'Of the pendingChange that was reviewed.' }),
    },
    resolve: (_, args, ctx) => acceptToolChange(ctx, args),
  }),
  setToolEnabled: t.field({
    type: ToolRef,
    description: 'For the whole organization, or for one agent. Off in either place is off.',
    args: {
      tool: t.arg.string({ required: true, description: 'Its name or id.' }),
      enabled: t.arg.boolean({ required: true }),
      agentId: t.arg.id(),
      ...revisionArgs(t.arg),
    },
    resolve: (_, args, ctx) => setToolEnabled(ctx, args),
  }),
  dismissTools: t.idList({
    description: 'Takes tools that were called but never registered off the list, and returns their ids.',
    args: { names: t.arg.stringList({ description: 'Left out, all of them.' }) },
    resolve: (_, { names }, ctx) => dismissTools(ctx, names),
  }),
}));
