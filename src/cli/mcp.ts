import { type JSONRPCMessage, type RequestId, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { DEFAULT_URL, endpointOf } from '../client/request.ts';
import { SetupError } from '../common/errors.ts';
import { rootCause } from '../common/logger.ts';
import { warn } from './output.ts';

const RECONNECTION = {
  initialReconnectionDelay: 1000,
  maxReconnectionDelay: 30_000,
  reconnectionDelayGrowFactor: 2,
  maxRetries: Infinity,
};

/** The saved admin key is never read: this runs as an agent. */
function connect(session: string | undefined) {
  const key = process.env.CHECKREIN_KEY?.trim();
  if (!key || !/^[ -~]+$/.test(key)) throw new SetupError("Set CHECKREIN_KEY to an agent's key.");
  if (session && !/^[ -~]+$/.test(session)) throw new SetupError("The session's name must be printable ASCII.");
  const url = new URL('mcp', endpointOf((process.env.CHECKREIN_URL?.trim() || DEFAULT_URL).replace(/\/mcp\/*$/, '')));
  const headers = { authorization: `Bearer ${key}`, ...(session && { 'checkrein-session': session }) };
  return new StreamableHTTPClientTransport(url, { requestInit: { headers }, reconnectionOptions: RECONNECTION });
}

/** Passes messages between standard input and output and /mcp, in whichever protocol version the client speaks. */
export async function bridge({ session }: { session?: string }) {
  const gateway = connect(session);
  const host = new StdioServerTransport();
  /** The requests that await an answer. */
  const open = new Map<unknown, { method: string; stream: AbortController }>();

  function fail(id: RequestId, why: string) {
    const error = { code: ProtocolErrorCode.InternalError, message: `Checkrein: ${why}` };
    if (open.delete(id)) void host.send({ jsonrpc: '2.0', id, error });
  }

  async function forward(message: JSONRPCMessage) {
    if (!('method' in message)) return gateway.send(message);
    const { method, params } = message;
    if ('id' in message) {
      const { id } = message;
      const stream = new AbortController();
      open.set(id, { method, stream });
      const onRequestStreamEnd = () => fail(id, 'The connection broke, so the outcome is unknown.');
      return gateway
        .send(message, { requestSignal: stream.signal, onRequestStreamEnd })
        .catch((error) => fail(id, rootCause(error).message));
    }
    if (method !== 'notifications/cancelled') return gateway.send(message);
    // The gateway takes a closed stream for a cancellation in either version.
    open.get(params?.requestId)?.stream.abort();
    open.delete(params?.requestId);
  }

  gateway.onmessage = (message) => {
    if ('result' in message && open.get(message.id)?.method === 'initialize') {
      gateway.setProtocolVersion(String(message.result.protocolVersion));
    }
    if (!('method' in message)) open.delete(message.id);
    void host.send(message);
  };
  gateway.onerror = host.onerror = (error) => warn(rootCause(error).message);
  // `onerror` has told of it.
  host.onmessage = (message) => void forward(message).catch(() => {});
  host.onclose = () => process.exit(0);
  await gateway.start();
  await host.start();
}
