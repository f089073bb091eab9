import { type FetchLike, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Fault } from './failures.ts';

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

export const MAX_MESSAGE_BYTES = 16 * 2 ** 20;

const NO_ANSWER = new Fault('Its reply ended without an answer.');

const bounded =
  (fetch: FetchLike): FetchLike =>
  async (url, init) => {
    const response = await fetch(url, init);
    const { body, headers } = response;
    const declared = headers.has('content-encoding') ? undefined : headers.get('content-length');
    if (!body || (declared && Number(declared) <= MAX_MESSAGE_BYTES)) return response;
    let size = 0;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        size += chunk.length;
        if (size > MAX_MESSAGE_BYTES) throw new Fault(`Its reply is over ${MAX_MESSAGE_BYTES / 2 ** 20} MiB.`);
        stream.enqueue(chunk);
      },
    });
    return new Response(body.pipeThrough(meter), response);
  };

type Send = StreamableHTTPClientTransport['send'];

/** The SDK leaves a request waiting when its reply breaks off, and leaves the reply of a cancelled one open. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #waiting = new Map<unknown, { answered(): void; reply: AbortController }>();

  constructor({ url, headers }: Endpoint, fetch: FetchLike) {
    super(new URL(url), { fetch: bounded(fetch), requestInit: { headers } });
  }

  /** The client calls a handler that is already set before its own. */
  override onmessage: StreamableHTTPClientTransport['onmessage'] = (message) => {
    if (!('method' in message)) this.#waiting.get(message.id)?.answered();
  };

  override async send(...[message, options]: Parameters<Send>) {
    if (!('method' in message)) return super.send(message, options);
    if (message.method === 'notifications/cancelled') {
      return super.send(message, options).finally(() => this.#waiting.get(message.params?.requestId)?.reply.abort());
    }
    if (!('id' in message) || !message.method.startsWith('tools/')) return super.send(message, options);

    const reply = new AbortController();
    const requestSignal = options?.requestSignal ?? reply.signal;
    // The client fails the request if this rejects.
    return new Promise<void>((answered, reject) => {
      this.#waiting.set(message.id, { answered, reply });
      requestSignal.addEventListener('abort', () => answered());
      super.send(message, { ...options, requestSignal, onRequestStreamEnd: () => reject(NO_ANSWER) }).catch(reject);
    }).finally(() => this.#waiting.delete(message.id));
  }
}
