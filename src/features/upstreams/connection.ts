import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type Progress, type Transport } from '@modelcontextprotocol/client';
import type { Definition } from '../tools/tables.ts';
import { NotDelivered } from './failures.ts';
import { HttpTransport } from './http.ts';
import { readListing } from './listing.ts';

export interface Invocation {
  arguments: Record<string, unknown>;
  signal: AbortSignal;
  onProgress?: ((progress: Progress) => void) | undefined;
}

const PROBE_MS = 10_000;
const HANDSHAKE_MS = 30_000;
const GOODBYE_MS = 1000;

/** The longest that a timer can wait. How long a call may take is for its caller to say. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** One MCP client, in the newest protocol version that its upstream speaks. */
export class Connection {
  /** It may be missing changes, or be broken, so the next call should get a new one. */
  stale = false;
  #calls = 0;
  #retired = false;
  #closing?: Promise<void>;
  readonly #client = new Client(
    { name: 'checkrein', version: '1' },
    // Fulfilling a request for input would send the call again.
    { versionNegotiation: { mode: 'auto', probe: { timeoutMs: PROBE_MS } }, inputRequired: { autoFulfill: false } },
  );

  constructor(
    private readonly transport: Transport,
    private readonly onClosed?: () => void,
  ) {}

  async open(onListChanged?: () => void) {
    const client = this.#client;
    const outdate = () => {
      this.stale = true;
    };
    client.onclose = outdate;
    // The SDK reports a broken stream in no other way.
    if (this.transport instanceof HttpTransport) {
      client.onerror = ({ message }) => {
        if (message.startsWith('SSE stream disconnected')) outdate();
      };
    }
    if (onListChanged) client.setNotificationHandler('notifications/tools/list_changed', onListChanged);
    await client.connect(this.transport, { timeout: HANDSHAKE_MS });
    if (onListChanged && client.getProtocolEra() === 'modern' && client.getServerCapabilities()?.tools?.listChanged) {
      // A server that will not be listened to still serves, and the regular check finds its changes.
      const subscription = await client.listen({ toolsListChanged: true }, { timeout: PROBE_MS }).catch(() => {});
      void subscription?.closed.then(outdate);
    }
  }

  get hasSession() {
    return this.transport.sessionId !== undefined;
  }

  list() {
    return readListing(this.#client);
  }

  async call({ name, inputSchema }: Definition, { arguments: given, signal, onProgress }: Invocation) {
    if (!this.#client.transport || this.#closing) throw new NotDelivered('The connection closed.');
    this.#calls++;
    try {
      // Given a definition, the SDK never sends a call twice; given no output schema, it leaves the result alone.
      const options = { signal, onprogress: onProgress, timeout: NO_TIMEOUT, toolDefinition: { name, inputSchema } };
      return await this.#client.callTool({ name, arguments: given }, options);
    } finally {
      if (--this.#calls === 0 && this.#retired) void this.close();
    }
  }

  /** Closes once its calls have ended. */
  retire() {
    this.#retired = true;
    if (this.#calls === 0) void this.close();
  }

  close() {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close() {
    const { transport } = this;
    if (transport instanceof HttpTransport) {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(GOODBYE_MS, null, { ref: false })]);
    }
    await transport.close().catch(() => {});
    this.onClosed?.();
  }
}
