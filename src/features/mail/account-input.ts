import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { httpUrl, optional, text, wholeNumber } from '../../common/validate.ts';
import { TLS_MODES } from './tables.ts';

const line = (max: number) =>
  text(max)
    .min(1, 'must not be empty')
    .regex(/^\P{Cc}*$/u, 'must not contain control characters');

const lowered = text(254).trim().toLowerCase();

export const accountAddress = lowered.pipe(z.email('must be one plain address'));

const server = z.object({
  host: lowered.pipe(z.union([z.hostname(), z.ipv6()], 'must be a host name or an IP address')),
  port: wholeNumber(1, 65_535),
  tls: z.enum(TLS_MODES),
  user: line(320),
});

function isCertificate(pem: string) {
  try {
    return Boolean(new X509Certificate(pem)) && !pem.includes('PRIVATE KEY');
  } catch {
    return false;
  }
}

const oauth = z.object({
  tokenUrl: httpUrl
    .refine(({ protocol, hostname }) => protocol === 'https:' || hostname === '127.0.0.1', 'must use https')
    .transform(({ href }) => href),
  clientId: line(1000),
  clientSecret: optional(line(1000)),
  refreshToken: line(10_000),
});

const allowed = lowered.refine(
  (entry) => z.email().safeParse(entry.replace(/^@/, 'anyone@')).success,
  'must be an address, or a domain such as @example.com',
);

/** Null clears the certificate and the allowlist, and leaves the rest as it is. */
export const accountChanges = z
  .object({
    imap: optional(server),
    smtp: optional(server),
    password: optional(line(1000)),
    oauth: optional(oauth),
    caCertificate: text(65_536).trim().refine(isCertificate, 'must be certificates in PEM form').nullish(),
    sendLimit: optional(wholeNumber(0, 1_000_000)),
    sendWindowSeconds: optional(wholeNumber(1, 31 * 86_400)),
    allowlist: z.array(allowed).max(1000, 'must have at most 1000 entries').nullish(),
    allowDown: optional(z.boolean()),
  })
  .refine(({ password, oauth }) => !(password && oauth), { path: ['oauth'], error: 'must not come with a password' });
