import type { InputFieldBuilder } from '@pothos/core';
import { builder, type SchemaTypes } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode } from '../../graphql/node.ts';
import { McpServerRef } from './refs.ts';
import { addMcpServer, refreshMcpServer, removeMcpServer, serverRows, updateMcpServer } from './service.ts';

const McpTransport = builder.enumType('McpTransport', {
  description: 'How an MCP server is reached.',
  values: {
    HTTP: { description: 'Streamable HTTP. It was added through the API.' },
    STDIO: { description: "A program from the operator's file, which each node runs." },
  },
});

const McpServerStatus = builder.enumType('McpServerStatus', {
  description: 'What the last check of an MCP server found.',
  values: {
    CONNECTING: { description: 'Its first check has not ended.' },
    UP: { description: 'Its tools were read.' },
    DOWN: { description: 'Its tools could not be read. Those known before stay listed.' },
  },
});

implementNode(McpServerRef, 'An upstream server, whose tools agents call through the gateway.', (t) => ({
  name: t.exposeString('name', { description: 'The prefix of its tools: NAME__tool.' }),
  transport: t.expose('transport', { type: McpTransport, description: 'How it is reached.' }),
  destination: t.exposeString('destination', {
    nullable: true,
    description: "Its URL's origin, since the rest may hold a secret. Null for a stdio server.",
  }),
  status: t.expose('status', { type: McpServerStatus, description: 'Its health.' }),
  problem: t.exposeString('problem', { nullable: true, description: 'Why it is down, or that tools were left out.' }),
  protocolVersion: t.exposeString('protocolVersion', { nullable: true, description: 'The version last agreed on.' }),
  checkedAt: t.expose('checkedAt', { type: 'DateTime', nullable: true, description: 'When it was last checked.' }),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was added.' }),
}));

const HttpHeaderInput = builder.inputType('HttpHeaderInput', {
  description: 'A header to send with every request.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'Such as X-Api-Key.' }),
    value: t.string({ required: true, description: 'Stored encrypted, and never returned.' }),
  }),
});

const accessFields = (t: InputFieldBuilder<SchemaTypes, 'InputObject'>) => ({
  bearerToken: t.string({ description: 'Sent in Authorization. Stored encrypted, and never returned.' }),
  headers: t.field({ type: [HttpHeaderInput], description: 'For other kinds of credential.' }),
  allowDown: t.boolean({ description: 'Saves it even if its tools cannot be read now.' }),
});

const AddMcpServerInput = builder.inputType('AddMcpServerInput', {
  description: 'A Streamable HTTP server.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'The prefix of its tools: NAME__tool. It cannot be changed.' }),
    url: t.string({ required: true, description: 'Its MCP endpoint. Stored encrypted.' }),
    ...accessFields(t),
  }),
});

const UpdateMcpServerInput = builder.inputType('UpdateMcpServerInput', {
  description: 'Giving bearerToken or headers replaces both.',
  fields: (t) => ({
    url: t.string({ description: 'Stored credentials never follow a new URL, so give them again.' }),
    ...accessFields(t),
  }),
});

const McpServerConnection = connectionRef(McpServerRef);

builder.queryField('mcpServers', (t) =>
  t.field({
    type: McpServerConnection,
    description: 'The servers behind the gateway, by name.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => serverRows.page(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  addMcpServer: t.field({
    type: McpServerRef,
    description: 'Connects, and lists its tools as unassigned. registerTools or adoptMcpTools adopts them.',
    args: { input: t.arg({ type: AddMcpServerInput, required: true }) },
    resolve: (_, { input }, ctx) => addMcpServer(ctx, input),
  }),
  updateMcpServer: t.field({
    type: McpServerRef,
    description: "Changes an HTTP server's URL or credentials, and reads its tools again.",
    args: { id: t.arg.id({ required: true }), input: t.arg({ type: UpdateMcpServerInput, required: true }) },
    resolve: (_, { id, input }, ctx) => updateMcpServer(ctx, id, input),
  }),
  refreshMcpServer: t.field({
    type: McpServerRef,
    description: 'Reads its tools now. A failure shows in status and problem, and erases nothing.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => refreshMcpServer(ctx, id),
  }),
  removeMcpServer: t.id({
    description: 'Removes a server with its credentials, withdraws its tools, and returns its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => removeMcpServer(ctx, id),
  }),
}));
