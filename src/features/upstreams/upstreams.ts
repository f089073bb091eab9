import { type CallToolResult, ProtocolError, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Caller } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import type { Logger } from '../../common/logger.ts';
import { indexBy, memoize } from '../../common/maps.ts';
import { MAX_REPLY_BYTES, type Outbound } from '../../common/outbound.ts';
import { repeat } from '../../common/repeat.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import type { Vault } from '../credentials/vault.ts';
import { Catalogs, type Entry } from './catalog.ts';
import { Connection, type Invocation } from './connection.ts';
import { describe, Fault, hadNoEffect, NotDelivered, sessionUnknown } from './failures.ts';
import { type Program, readPrograms } from './file.ts';
import { type Endpoint, HttpTransport } from './http.ts';
import { Link } from './link.ts';
import { enrolPrograms } from './programs.ts';
import { claimDue, readServers } from './store.ts';
import type { McpServer } from './tables.ts';

interface Parts {
  db: Db;
  ledger: Ledger;
  outbound: Outbound;
  vault: Vault;
  logger: Logger;
}

const SWEEP_MS = 5000;

/** The tools of the organizations' MCP servers, as a `ToolSource`, and this node's connections to those servers. */
export class Upstreams {
  readonly #catalogs: Catalogs;
  /** By the server's id. */
  readonly #programs = new Map<string, Program>();
  readonly #links = new Map<string, Link>();
  readonly #connections = new Set<Connection>();
  readonly #stopSweeping: () => Promise<void>;
  #closed = false;

  constructor(private readonly parts: Parts) {
    this.#catalogs = new Catalogs(parts.db, parts.ledger);
    this.#stopSweeping = repeat(SWEEP_MS, () => this.#sweep(), this.#onError);
  }

  /** Starts the stdio servers of the operator's file, without waiting for them. */
  async startPrograms(path: string, firstOrganizationId: string) {
    const { db, ledger } = this.parts;
    for (const { server, program } of await enrolPrograms(db, ledger, readPrograms(path, firstOrganizationId))) {
      this.#programs.set(server.id, program);
      this.#link(server).checkSoon();
    }
  }

  /** Leaves out held tools. */
  async list({ caller }: { caller: Caller }) {
    const entries = await this.#catalogs.read(caller.organizationId, true);
    return [...entries.values()].filter(({ held }) => !held).map(this.#served);
  }

  /** Finds a held tool too, so that the gate refuses the call and logs it. */
  async find({ caller: { organizationId } }: { caller: Caller }, name: string) {
    const entry =
      (await this.#catalogs.read(organizationId)).get(name) ??
      (await this.#catalogs.read(organizationId, true)).get(name);
    return entry && this.#served(entry);
  }

  isInFile(server: McpServer) {
    return this.#programs.has(server.id);
  }

  /** Reads the server's tools now, and records them and its health. */
  check(server: McpServer) {
    return this.#link(server).check();
  }

  /** Why no tools can be read at an address, if so. */
  async probe(organizationId: string, endpoint: Endpoint) {
    const connection = this.#track(this.#http(organizationId, endpoint));
    const listing = connection.open().then(() => connection.list());
    return listing.then(() => undefined, describe).finally(() => connection.retire());
  }

  async close() {
    this.#closed = true;
    await this.#stopSweeping();
    const links = [...this.#links.values()];
    for (const link of links) link.retire();
    await Promise.all([...this.#connections].map((connection) => connection.close()));
    await Promise.all(links.map((link) => link.idle));
  }

  readonly #onError = (err: unknown) => this.parts.logger.debug({ err }, 'Cannot check an MCP server');

  readonly #served = memoize(({ name, server, definition }: Entry) => ({
    definition: { ...definition, name },
    run: (invocation: Invocation) => this.#run(server.organizationId, name, invocation),
  }));

  async #callable(organizationId: string, name: string) {
    const entry = (await this.#catalogs.read(organizationId)).get(name);
    if (!entry) throw new ApiError('NOT_FOUND', `${name} is no longer offered, so it did not run.`);
    if (entry.held) throw new ApiError('FORBIDDEN', `${name} has changed and is held for a person, so it did not run.`);
    return entry;
  }

  /** All that comes before sending, so none of its failures leaves a doubt. */
  async #prepare(organizationId: string, name: string, signal: AbortSignal) {
    try {
      const link = this.#link((await this.#callable(organizationId, name)).server);
      const connection = await link.connected(signal);
      // Connecting reads the list again, which may have held the tool.
      const { definition } = await this.#callable(organizationId, name);
      if (signal.aborted) throw new NotDelivered('The call was cancelled.');
      return { link, connection, definition };
    } catch (error) {
      if (error instanceof ApiError) throw error;
      if (!(error instanceof Fault)) this.#onError(error);
      throw notRun(name, error instanceof Fault ? error.message : 'Try again.');
    }
  }

  async #run(organizationId: string, name: string, invocation: Invocation, again = false): Promise<CallToolResult> {
    const { link, connection, definition } = await this.#prepare(organizationId, name, invocation.signal);
    try {
      return await connection.call(definition, invocation);
    } catch (error) {
      if (error instanceof ProtocolError || invocation.signal.aborted) throw error;
      // A restarted server turns away the session that it no longer knows, and with it the call.
      const restarted = connection.hasSession && sessionUnknown(error);
      if (restarted) connection.stale = true;
      if (restarted && !again) return this.#run(organizationId, name, invocation, true);
      link.checkSoon();
      if (hadNoEffect(error)) throw notRun(name, describe(error));
      throw new Error(`${name} may or may not have run. ${describe(error)}`);
    }
  }

  #link(server: McpServer) {
    const known = this.#links.get(server.id);
    if (known && (known.server.sealed === server.sealed || known.server.revision > server.revision)) return known;
    known?.retire();
    const dial = () => this.#track(this.#transport(server));
    const link = new Link(server, { ...this.parts, dial, onError: this.#onError });
    this.#links.set(server.id, link);
    return link;
  }

  #track(transport: Transport) {
    if (this.#closed) throw new NotDelivered('Checkrein is shutting down.');
    const connection: Connection = new Connection(transport, () => this.#connections.delete(connection));
    this.#connections.add(connection);
    return connection;
  }

  #http(organizationId: string, endpoint: Endpoint) {
    return new HttpTransport(endpoint, this.parts.outbound.for(organizationId).patient);
  }

  #transport({ organizationId, id, name, sealed }: McpServer) {
    if (sealed) return this.#http(organizationId, JSON.parse(this.parts.vault.open(organizationId, id, sealed)));
    const program = this.#programs.get(id);
    if (!program) throw new Fault("It is not in this node's CHECKREIN_MCP_FILE.");
    // Of this process's environment, the SDK passes on only HOME, PATH and the like.
    const transport = new StdioClientTransport({ ...program.launch, stderr: 'pipe', maxBufferSize: MAX_REPLY_BYTES });
    transport.stderr?.on('data', (text) => this.parts.logger.debug({ server: name, text: `${text}` }, 'MCP stderr'));
    return transport;
  }

  /** Lets go of servers that were removed or moved, and checks those that are due. */
  async #sweep() {
    const { db } = this.parts;
    const links = [...this.#links.values()];
    const servers = links.map(({ server }) => server);
    const current = indexBy(links.length > 0 ? await readServers(db, servers) : [], ({ id }) => id);
    for (const link of links) {
      const { id, sealed } = link.server;
      if (current.get(id)?.sealed === sealed || this.#links.get(id) !== link) continue;
      link.retire();
      this.#links.delete(id);
    }
    for (const server of await claimDue(db, [...this.#programs.keys()])) this.#link(server).checkSoon();
  }
}

const notRun = (name: string, why: string) =>
  new ApiError('UNAVAILABLE', `${name} did not run, because its server is unavailable. ${why}`);
