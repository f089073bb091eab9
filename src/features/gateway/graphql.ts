import { builder } from '../../graphql/builder.ts';
import { DecisionRef } from '../decisions/refs.ts';
import { type Called, callTool } from './service/call.ts';

const CallToolInput = builder.inputType('CallToolInput', {
  description: 'A call of a tool that the server runs itself.',
  fields: (t) => ({
    tool: t.string({ required: true, description: "The tool's name, as /mcp lists it." }),
    arguments: t.field({ type: 'JSON', description: 'An object of at most 1 MiB and 64 levels.' }),
    sessionId: t.id({ description: "Left out, the key's standing session." }),
    waitSeconds: t.int({ description: 'How long a held call waits for a person, up to 600. Left out, not at all.' }),
  }),
});

const CalledRef = builder.objectRef<Called>('ToolCall').implement({
  description: 'What came of a call that the server was asked to run.',
  fields: (t) => ({
    decision: t.expose('decision', { type: DecisionRef, description: 'The last decision on it.' }),
    result: t.expose('result', {
      type: 'JSON',
      description: "An MCP tool result: the tool's own, or one with `isError` that says why there is none.",
    }),
  }),
});

builder.mutationField('callTool', (t) =>
  t.field({
    type: CalledRef,
    description: 'As the calling agent: checks a call, runs it if it is allowed, and reports the result, as /mcp does.',
    args: { input: t.arg({ type: CallToolInput, required: true }) },
    resolve: (_, { input }, ctx) => callTool(ctx, input),
  }),
);
