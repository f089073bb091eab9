import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** IPv6 ranges that lead to an IPv4 address, with the byte at which that starts: NAT64 and 6to4. */
const CARRIERS = [
  [ipaddr.parseCIDR('64:ff9b::/96'), 12],
  [ipaddr.parseCIDR('2002::/16'), 2],
] as const;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Azure's host services, which sit in a public range. */
const AZURE_HOST = '168.63.129.16';

const within = (address: Address, range: [Address, number]) =>
  address.kind() === range[0].kind() && address.match(range);

function destinationOf(text: string): Address {
  const address = ipaddr.process(text);
  const [, start] = CARRIERS.find(([range]) => within(address, range)) ?? [];
  return start ? ipaddr.fromByteArray(address.toByteArray().slice(start, start + 4)) : address;
}

export function isPublic(text: string) {
  const address = destinationOf(text);
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? address.toString() !== AZURE_HOST : within(address, GLOBAL_IPV6);
}

/** An entry of the operator's list. */
export interface AllowedHost {
  /** Left out, the first organization. */
  organizationId?: string;
  covers(host: string, address: string, port: number): boolean;
}

const ENTRY = /^(?:(org_[0-9a-z]{26})=)?(.+)$/;
const HOST_AND_PORT = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/;
const NAME = /^([\w-]+\.)*[a-z][\w-]*$/;

function matcherOf(target: string): ((host: string, address: string) => boolean) | undefined {
  if (NAME.test(target)) return (host) => host.toLowerCase() === target;
  // Short forms such as 10.1 are more likely slips than meant.
  const [base = ''] = target.split('/');
  if (!ipaddr.IPv4.isValidFourPartDecimal(base) && !ipaddr.IPv6.isValid(base)) return undefined;
  const cidr = base === target ? `${base}/${base.includes(':') ? 128 : 32}` : target;
  if (!ipaddr.isValidCIDR(cidr)) return undefined;
  const range = ipaddr.parseCIDR(cidr);
  return (_, address) => within(ipaddr.process(address), range);
}

/** Reads `[ORGANIZATION=]TARGET[:PORT]`, where the target is a name, an address or a range. */
export function parseAllowedHost(entry: string): AllowedHost | undefined {
  const [, organizationId, rest = ''] = entry.toLowerCase().match(ENTRY) ?? [];
  const [, bracketed, plain, only] = rest.match(HOST_AND_PORT) ?? [];
  const matches = matcherOf(bracketed ?? plain ?? rest);
  if (!matches || (only && (Number(only) < 1 || Number(only) > 65_535))) return undefined;
  return {
    organizationId,
    covers: (host, address, port) => (!only || Number(only) === port) && matches(host, address),
  };
}
