import { ReadableStream } from 'node:stream/web';
import { type FetchLike, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { type Dispatcher, request } from 'undici';
import { Fault } from './failures.ts';

export interface Endpoint {
  url: string;
  headers: Record<string, string>;
}

const NO_ANSWER = new Fault('Its reply ended without an answer.');

const USUAL_HEADERS = { 'user-agent': 'checkrein', 'accept-encoding': 'identity' };

/** As much of `fetch` as the SDK uses. The real one makes several web streams, which cost more than all else in a call. */
const fetchThrough =
  (dispatcher: Dispatcher): FetchLike =>
  async (url, { method, headers, body, signal } = {}) => {
    const sent = { ...USUAL_HEADERS, ...Object.fromEntries(new Headers(headers)) };
    const reply = await request(url, { dispatcher, method, headers: sent, body: body as string | undefined, signal });
    const head = { status: reply.statusCode, headers: reply.headers as Record<string, string> };
    // Only the status of a refusal counts, so it must get through even if its body breaks off.
    if (head.status >= 300) return new Response((await reply.body.text().catch(() => null)) || null, head);
    const streams = head.status === 200 && /^\s*text\/event-stream/i.test(head.headers['content-type'] ?? '');
    if (streams) return new Response(ReadableStream.from(reply.body) as BodyInit, head);
    return new Response((await reply.body.text()) || null, head);
  };

type Send = StreamableHTTPClientTransport['send'];

/** The SDK leaves a request waiting when its reply breaks off, and leaves the reply of a cancelled one open. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #waiting = new Map<unknown, { answered(): void; reply: AbortController }>();

  constructor({ url, headers }: Endpoint, dispatcher: Dispatcher) {
    super(new URL(url), { fetch: fetchThrough(dispatcher), requestInit: { headers } });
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
