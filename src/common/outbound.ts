import { lookup } from 'node:dns';
import { once } from 'node:events';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { Agent, buildConnector, fetch } from 'undici';
import { ApiError } from './errors.ts';
import { getOrCreate } from './maps.ts';
import { type AllowedHost, isPublic } from './outbound/addresses.ts';

export const MAX_REPLY_BYTES = 16 * 2 ** 20;

/** One organization's way out. Every address is checked as the connection is made, so DNS cannot change in between. */
export class Egress {
  // Pools of its own, or another organization could reuse a connection that only this one may open.
  readonly #dispatcher = this.#pool();
  /** For undici's `request`. It outwaits any silence, where `fetch` gives up after five minutes, and bounds the reply. */
  readonly patient = this.#pool({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_REPLY_BYTES });

  constructor(private readonly allowed: readonly AllowedHost[]) {}

  /** A redirect is returned, never followed. A refusal is the `cause` of the error thrown. */
  readonly fetch = ((input: Parameters<typeof fetch>[0], init?: Parameters<typeof fetch>[1]) =>
    fetch(input, { ...init, redirect: 'manual', dispatcher: this.#dispatcher })) as unknown as typeof globalThis.fetch;

  /** An open TCP connection, which lasts no longer than the signal. */
  async connect(host: string, port: number, signal?: AbortSignal): Promise<Socket> {
    const socket = connect({ host, port, signal, ...this.guard(host, port) });
    await once(socket, 'connect');
    return socket;
  }

  /** Socket options for a library that connects by itself, to this host and port. Throws if that is refused already. */
  guard(host: string, port: number) {
    const refusal = this.refusalOf(host, port);
    if (refusal) throw refusal;
    return { lookup: this.#lookup(port) };
  }

  /** Why a host that is written as an address is out of bounds, if it is. A name is judged when it is resolved. */
  refusalOf(host: string, port: number) {
    const address = host.replace(/^\[(.*)\]$/, '$1');
    return isIP(address) ? this.#refusalAmong(address, [address], port) : undefined;
  }

  close() {
    return Promise.all([this.#dispatcher.destroy(), this.patient.destroy()]);
  }

  #pool(limits?: Agent.Options) {
    return new Agent({
      ...limits,
      connect: (options, done) => {
        const port = Number(options.port) || (options.protocol === 'https:' ? 443 : 80);
        const refusal = this.refusalOf(options.hostname, port);
        if (refusal) done(refusal, null);
        else buildConnector({ lookup: this.#lookup(port) })(options, done);
      },
    });
  }

  #refusalAmong(host: string, addresses: readonly string[], port: number) {
    const open = (address: string) =>
      isPublic(address) || this.allowed.some(({ covers }) => covers(host, address, port));
    if (addresses.every(open)) return undefined;
    return new ApiError(
      'FORBIDDEN',
      `${host} is not a public address. The server's operator can list it in CHECKREIN_ALLOW_HOSTS.`,
    );
  }

  #lookup(port: number): LookupFunction {
    return (host, options, done) =>
      lookup(host, options, (error, found, family) => {
        if (error) return done(error, found, family);
        const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
        done(this.#refusalAmong(host, addresses, port) ?? null, found, family);
      });
  }
}

/** For every connection whose target a tenant chose. */
export class Outbound {
  readonly #egresses = new Map<string, Egress>();

  constructor(
    private readonly allowed: readonly AllowedHost[],
    private readonly firstOrganizationId: string,
  ) {}

  for(id: string) {
    const serves = ({ organizationId = this.firstOrganizationId }: AllowedHost) => organizationId === id;
    return getOrCreate(this.#egresses, id, () => new Egress(this.allowed.filter(serves)));
  }

  close() {
    return Promise.all([...this.#egresses.values()].map((egress) => egress.close()));
  }
}
