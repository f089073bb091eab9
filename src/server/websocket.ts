import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { ExecutionArgs, ExecutionResult } from 'graphql';
import { CloseCode, handleProtocols, makeServer } from 'graphql-ws';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Caller } from '../auth/caller.ts';
import { ApiError, type ErrorCode } from '../common/errors.ts';
import type { Subscribed } from '../graphql/executor.ts';
import { MAX_REQUEST_BYTES } from '../graphql/limits.ts';
import type { Operation, Variables } from '../graphql/operation.ts';
import { type Api, callerFor, execute } from './api.ts';

const GOING_AWAY = 1001;
const MESSAGE_TOO_BIG = 1009;
const TRY_AGAIN_LATER = 1013;

const CLOSE_CODES: Partial<Record<ErrorCode, number>> = { UNAVAILABLE: TRY_AGAIN_LATER, TOO_LARGE: MESSAGE_TOO_BIG };

const PING_MS = 15_000;
const MAX_SUBSCRIPTIONS = 1000;
/** With this much unsent, a subscription waits for its reader. */
const HIGH_WATER_BYTES = 64 * 2 ** 10;
/** With this much unsent, a client that keeps asking without reading is dropped. */
const MAX_UNSENT_BYTES = 16 * 2 ** 20;

interface Peer {
  socket: WebSocket;
  authorization: string | undefined;
  answeredPing: boolean;
  subscriptions: number;
  detach?: () => void;
}

interface Request {
  peer: Peer;
  id: string;
  operation: Operation;
  variables: Variables;
  caller: Caller | undefined;
}

const requestOf = (args: ExecutionArgs) => args.contextValue as Request;

function closeFor(socket: WebSocket, error: unknown) {
  const code = error instanceof ApiError ? error.code : 'UNAVAILABLE';
  const reason = error instanceof ApiError ? error.message : 'The server is unavailable. Connect again.';
  // A close reason holds 123 bytes.
  socket.close(CLOSE_CODES[code] ?? CloseCode.Forbidden, reason.replace(/[^ -~]/g, '?').slice(0, 123));
}

function authorizationIn(params: Record<string, unknown> = {}) {
  const [, value] = Object.entries(params).find(([name]) => name.toLowerCase() === 'authorization') ?? [];
  return typeof value === 'string' ? value : undefined;
}

/** Writes the shared text of each result straight to the socket, where graphql-ws would serialize it again. */
async function deliver({ socket }: Peer, id: string, { stream, render }: Subscribed, signal: AbortSignal) {
  const opening = `{"id":${JSON.stringify(id)},"type":"next","payload":`;
  for await (const value of stream) {
    const rendered = render(value);
    const message = `${opening}${(rendered instanceof Promise ? await rendered : rendered).text}}`;
    if (signal.aborted || socket.readyState !== socket.OPEN) return;
    if (socket.bufferedAmount < HIGH_WATER_BYTES) socket.send(message);
    else await new Promise((sent) => socket.send(message, sent));
  }
}

/** Serves graphql-ws. */
export function createSocketServer(api: Api) {
  const { executor, authenticator, streams, logger } = api;
  const peers = new Set<Peer>();
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_REQUEST_BYTES,
    handleProtocols,
  });

  async function subscribe({ peer, id, operation, variables, caller }: Request) {
    if (!caller || peer.subscriptions >= MAX_SUBSCRIPTIONS) {
      return executor.failure(new ApiError('TOO_LARGE', `A socket holds at most ${MAX_SUBSCRIPTIONS} subscriptions.`));
    }
    const ending = new AbortController();
    const end = () => {
      if (!ending.signal.aborted) peer.subscriptions--;
      ending.abort('ended');
      return { done: true, value: undefined } as const;
    };
    peer.subscriptions++;
    const started = await executor.subscribe(operation, caller, variables, ending.signal);
    if (!('stream' in started)) {
      end();
      return started;
    }
    // graphql-ws sees a stream that yields nothing, and still handles its completion and cancelling.
    const silent: AsyncIterableIterator<ExecutionResult> = {
      [Symbol.asyncIterator]: () => silent,
      next: () =>
        deliver(peer, id, started, ending.signal).then(end, (error) => {
          end();
          throw executor.present(error);
        }),
      return: async () => end(),
    };
    return silent;
  }

  const protocol = makeServer<Record<string, unknown>, Peer>({
    async onConnect({ extra: peer, connectionParams }) {
      const { socket } = peer;
      peer.authorization = authorizationIn(connectionParams) ?? peer.authorization;
      try {
        const caller = await authenticator.authenticate(peer.authorization);
        if (socket.readyState !== socket.OPEN) return false;
        peer.detach = streams.attach(caller, (reason) => closeFor(socket, reason));
        return true;
      } catch (error) {
        closeFor(socket, error);
        return false;
      }
    },
    async onSubscribe({ extra: peer }, id, { query, operationName, variables }) {
      try {
        const operation = executor.prepare(query, operationName);
        const caller = await callerFor(api, operation, peer.authorization);
        const contextValue: Request = { peer, id, operation, variables: variables ?? {}, caller };
        return {
          schema: operation.schema,
          document: operation.document,
          operationName: operation.operationName,
          contextValue,
        };
      } catch (error) {
        return executor.failure(error).errors;
      }
    },
    execute(args) {
      const { operation, caller, variables } = requestOf(args);
      return execute(api, operation, caller, variables);
    },
    subscribe: (args) => subscribe(requestOf(args)),
  });

  function accept(socket: WebSocket, stream: Duplex, request: IncomingMessage) {
    const peer: Peer = { socket, authorization: request.headers.authorization, answeredPing: true, subscriptions: 0 };
    const uncork = () => stream.uncork();
    const closed = protocol.opened(
      {
        protocol: socket.protocol,
        send(message) {
          if (socket.bufferedAmount > MAX_UNSENT_BYTES) return socket.terminate();
          // The answers of one batch leave in one write.
          if (stream.writableCorked === 0) {
            stream.cork();
            process.nextTick(uncork);
          }
          socket.send(message);
        },
        close: (code, reason) => socket.close(code, reason?.replace(/[^ -~]/g, '?').slice(0, 123)),
        onMessage: (handle) =>
          socket.on('message', async (data: Buffer) => {
            let leave: (() => void) | undefined;
            try {
              leave = api.room.enter(data);
              await handle(data.toString());
            } catch (err) {
              if (!(err instanceof ApiError)) logger.error({ err }, 'A socket message could not be handled');
              closeFor(socket, err);
            } finally {
              leave?.();
            }
          }),
      },
      peer,
    );
    peers.add(peer);
    socket.on('pong', () => {
      peer.answeredPing = true;
    });
    // `ws` has already closed the socket with the fitting code, such as 1009 for a message that is too large.
    socket.on('error', (err) => logger.debug({ err }, 'A socket failed'));
    socket.once('close', (code, reason) => {
      peers.delete(peer);
      peer.detach?.();
      void closed(code, reason.toString());
    });
  }

  const pinging = setInterval(() => {
    for (const peer of peers) {
      if (peer.answeredPing) peer.socket.ping();
      else peer.socket.terminate();
      peer.answeredPing = false;
    }
  }, PING_MS).unref();

  return {
    upgrade(request: IncomingMessage, stream: Duplex, head: Buffer) {
      sockets.handleUpgrade(request, stream, head, (socket) => accept(socket, stream, request));
    },
    close() {
      clearInterval(pinging);
      sockets.close();
      for (const { socket } of peers) socket.close(GOING_AWAY, 'The server is shutting down.');
    },
    terminate() {
      for (const { socket } of peers) socket.terminate();
    },
  };
}
