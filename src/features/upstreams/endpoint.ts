import { z } from 'zod';
import { badInput } from '../../common/errors.ts';
import type { Egress } from '../../common/outbound.ts';
import { httpUrl, optional, validate } from '../../common/validate.ts';
import type { Endpoint } from './http.ts';

const MANAGED =
  /^(host|connection|keep-alive|upgrade|expect|transfer-encoding|accept|last-event-id|content-.*|mcp-.*)$/;

const value = z
  .string()
  .trim()
  .regex(/^[ -~]{1,8192}$/, 'must be 1 to 8192 printable ASCII characters');

const name = z
  .string()
  .toLowerCase()
  .regex(/^[\w-]{1,100}$/, 'must be letters, digits, hyphens and underscores')
  .refine((given) => !MANAGED.test(given), 'is set by the protocol');

const schema = z.object({
  url: optional(httpUrl),
  bearerToken: optional(value),
  headers: optional(z.array(z.object({ name, value })).max(20, 'must have at most 20 entries')),
});

/** The endpoint that the input gives, or makes of an old one. */
export function readEndpoint(egress: Egress, input: unknown, old?: Endpoint): Endpoint {
  const { url = new URL(old?.url ?? ''), bearerToken, headers } = validate(schema, input);
  const refusal = egress.refusalOf(url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80));
  if (refusal) throw badInput('url', refusal.message);
  if (old && !headers && !bearerToken) {
    // Or whoever may edit a server could read its credentials, by pointing it at their own.
    if (url.href !== old.url && Object.keys(old.headers).length > 0) {
      throw badInput('url', 'needs bearerToken or headers with it, since stored credentials never follow a new URL');
    }
    return { url: url.href, headers: old.headers };
  }
  const pairs = (headers ?? []).map(({ name, value }) => [name, value] as const);
  if (bearerToken) pairs.push(['authorization', `Bearer ${bearerToken}`]);
  if (new Map(pairs).size < pairs.length)
    throw badInput('headers', 'must name each once, and bearerToken is Authorization');
  return { url: url.href, headers: Object.fromEntries(pairs) };
}
