import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { badInput } from '../../../common/errors.ts';
import type { Egress } from '../../../common/outbound.ts';
import { httpUrl, optional, text, validate, wholeNumber } from '../../../common/validate.ts';
import { isPlain } from '../../../engine/recipients.ts';
import type { Target } from '../attempt.ts';

const PORTS = { TLS: 465, STARTTLS: 587, NONE: 25 };

const address = text(254).trim().refine(isPlain, 'must be a plain address, such as ops@example.com');

const email = z
  .object({
    host: text(253)
      .trim()
      .pipe(z.union([z.hostname(), z.ipv6()], 'must be a host name or an address')),
    port: optional(wholeNumber(1, 65_535)),
    security: optional(z.enum(['TLS', 'STARTTLS', 'NONE'])).transform((given) => given ?? 'STARTTLS'),
    username: optional(text(256)),
    password: optional(text(4096)),
    from: address,
    to: z.array(address).min(1, 'must not be empty').max(50, 'must have at most 50 addresses'),
  })
  .refine(({ username, password }) => !username === !password, {
    path: ['password'],
    error: 'must be given together with username',
  })
  .refine(({ password, security }) => !password || security !== 'NONE', {
    path: ['security'],
    error: 'must be TLS or STARTTLS, or the password would travel in the clear',
  });

const targets = z.object({ webhookUrl: optional(httpUrl), slackUrl: optional(httpUrl), email: optional(email) });

/** The one target that the input gives, and as much of it as may be shown. */
export function readTarget(egress: Egress, input: unknown): { target: Target; destination: string } {
  const { webhookUrl, slackUrl, email } = validate(targets, input);
  function requireReachable(field: string, host: string, port: number) {
    const refusal = egress.refusalOf(host, port);
    if (refusal) throw badInput(field, refusal.message);
  }
  function originOf(field: string, { hostname, port, protocol, origin }: URL) {
    requireReachable(field, hostname, Number(port) || (protocol === 'https:' ? 443 : 80));
    return origin;
  }

  if (webhookUrl && !slackUrl && !email) {
    const secret = `whsec_${randomBytes(32).toString('base64')}`;
    const destination = originOf('webhookUrl', webhookUrl);
    return { target: { kind: 'WEBHOOK', url: webhookUrl.href, secret }, destination };
  }
  if (slackUrl && !webhookUrl && !email) {
    return { target: { kind: 'SLACK', url: slackUrl.href }, destination: originOf('slackUrl', slackUrl) };
  }
  if (email && !webhookUrl && !slackUrl) {
    const port = email.port ?? PORTS[email.security];
    requireReachable('email.host', email.host, port);
    return { target: { ...email, kind: 'EMAIL', port }, destination: email.to.join(', ') };
  }
  throw badInput('input', 'must have exactly one of webhookUrl, slackUrl and email');
}
