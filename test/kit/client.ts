import { createClient } from 'graphql-ws';
import { onTestFinished } from 'vitest';
import WebSocket from 'ws';

function dataOf({ data, errors }) {
  if (errors) throw Object.assign(new Error(errors[0].message), errors[0].extensions);
  return Object.values(data)[0];
}

/** Speaks to one server with one key, as any GraphQL client would. */
export class Client {
  constructor(
    readonly url: string,
    readonly key?: string,
  ) {}

  /** The same key on another node. */
  on(url: string) {
    return new Client(url, this.key);
  }

  get headers() {
    return { 'content-type': 'application/json', ...(this.key && { authorization: `Bearer ${this.key}` }) };
  }

  /** The whole result. */
  async send(query: string, variables = {}, headers = {}) {
    const body = JSON.stringify({ query, variables });
    const response = await fetch(`${this.url}/graphql`, {
      method: 'POST',
      headers: { ...this.headers, ...headers },
      body,
    });
    return response.json();
  }

  /** The value of the first root field. Throws the first error, with its `code` and `field`. */
  async run(query: string, variables = {}) {
    return dataOf(await this.send(query, variables));
  }

  /** A graphql-ws client that does not reconnect. `closed` gives the close code. */
  socket() {
    const client = createClient({
      url: `${this.url.replace('http', 'ws')}/graphql`,
      webSocketImpl: WebSocket,
      connectionParams: { authorization: this.headers.authorization },
      retryAttempts: 0,
    });
    const closed = new Promise((resolve) => client.on('closed', ({ code }) => resolve(code)));
    onTestFinished(() => client.dispose()?.catch(() => {}));
    return Object.assign(client, { closed });
  }

  /** `next()` gives the root field's next value, and `take(n)` that many. */
  subscribe(query: string, variables = {}, transport: 'ws' | 'sse' = 'ws') {
    const socket = transport === 'ws' ? this.socket() : undefined;
    const results = socket ? socket.iterate({ query, variables }) : this.#events(query, variables);
    const next = async () => {
      const { value, done } = await results.next();
      if (done) throw new Error('The subscription has ended.');
      return dataOf(value);
    };
    const take = async (count: number) => {
      const values = [];
      while (values.length < count) values.push(await next());
      return values;
    };
    return { next, take, closed: socket?.closed, stop: () => results.return(undefined) };
  }

  async *#events(query: string, variables) {
    const ending = new AbortController();
    onTestFinished(() => ending.abort());
    const response = await fetch(`${this.url}/graphql`, {
      method: 'POST',
      headers: { ...this.headers, accept: 'text/event-stream' },
      body: JSON.stringify({ query, variables }),
      signal: ending.signal,
    });
    let unread = '';
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (unread + text).split('\n');
      unread = lines.pop();
      for (const line of lines) if (line.startsWith('data: {')) yield JSON.parse(line.slice(6));
    }
  }
}
