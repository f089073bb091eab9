import { type Progress, ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import { ApiError } from '../common/errors.ts';
import type { Logger } from '../common/logger.ts';
import { VERSION } from '../common/version.ts';
import { callTool, failure } from '../features/gateway/service/call.ts';
import { findTool, listTools } from '../features/gateway/service/tools.ts';
import { ACKNOWLEDGE, POLICIES } from '../features/tools/built-in.ts';
import type { Context } from '../service/context.ts';

const INSTRUCTIONS =
  `Your organization checks every call of these tools. Read its policies with ${POLICIES}, and acknowledge them ` +
  `with ${ACKNOWLEDGE}. When a call is refused, do as its result says, and do not look for a way around.`;

/** What a request's headers say of its calls. */
export interface CallOptions {
  conversation: string | undefined;
  waitSeconds: number;
}

/** Hides whatever was not written for the caller. */
export function presentable(err: unknown, logger: Logger) {
  if (err instanceof ApiError) return err;
  logger.error({ err }, 'An MCP request failed');
  return new ApiError('UNAVAILABLE', 'The server could not complete this. Try again; its log has the cause.');
}

/** The MCP server for one request. */
export function createServer(ctx: Context, options: CallOptions, logger: Logger) {
  const server = new Server(
    { name: 'checkrein', version: VERSION },
    { capabilities: { tools: { listChanged: true } }, instructions: INSTRUCTIONS },
  );

  server.setRequestHandler('tools/list', async () => {
    try {
      return { tools: await listTools(ctx) };
    } catch (error) {
      throw new ProtocolError(ProtocolErrorCode.InternalError, presentable(error, logger).message);
    }
  });

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const { name, _meta: { progressToken } = {} } = params;
    const notify = (progress: Progress) =>
      void mcpReq.notify({ method: 'notifications/progress', params: { ...progress, progressToken } }).catch(() => {});
    const onProgress = progressToken === undefined ? undefined : notify;
    const call = { ...options, tool: name, arguments: params.arguments, signal: mcpReq.signal, onProgress };
    const called = await callTool(ctx, call).catch((error) => presentable(error, logger));
    if (called instanceof ApiError) return failure(called.message);

    const { result, error, decision } = called;
    if (error instanceof ProtocolError) throw error;
    if (error) logger.warn({ err: error, decisionId: decision.id }, "A call's outcome is unknown");
    if (result.structuredContent === undefined) return result;
    // The older protocol wraps structured content that is not an object.
    const tool = await findTool(ctx, name).catch(() => undefined);
    return server.projectCallToolResult(result, tool?.definition.outputSchema);
  });

  return server;
}
