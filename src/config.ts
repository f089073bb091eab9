import { z } from 'zod';
import { dataFolder } from './common/data-folder.ts';
import { SetupError } from './common/errors.ts';
import { parseAllowedHost } from './common/outbound/addresses.ts';

const list = z.string().transform((value) => value.split(',').flatMap((item) => item.trim() || []));

const number = (min: number, max: number) => {
  const message = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number(message).int(message).min(min, message).max(max, message);
};

const origin = z
  .url({ protocol: /^https?$/, error: 'must list origins such as https://app.example.com' })
  .transform((url) => new URL(url).origin);

const issuer = z
  .url({ protocol: /^https?$/, error: 'must be a URL', abort: true })
  .refine((url) => /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$))/.test(url), 'must use https');

const roleMapping = z
  .string()
  .regex(/^.+=\s*(ADMIN|OPERATOR|VIEWER)$/i, 'must list VALUE=ROLE pairs, with ADMIN, OPERATOR or VIEWER')
  .transform((pair) => {
    const cut = pair.lastIndexOf('=');
    const role = pair.slice(cut + 1).trim();
    return [pair.slice(0, cut).trim(), role.toUpperCase()] as const;
  });

const allowedHost = z.string().transform((entry, context) => {
  const host = parseAllowedHost(entry);
  if (!host) context.addIssue(`must list names, addresses or ranges, and ${JSON.stringify(entry)} is none`);
  return host ?? z.NEVER;
});

const environment = z
  .object({
    HOST: z.string().default('127.0.0.1'),
    PORT: number(0, 65535).default(4000),
    DATABASE_URL: z
      .string()
      .regex(/^postgres(ql)?:\/\//, 'must start with postgres://')
      .optional(),
    CHECKREIN_POOL_SIZE: number(1, 500).default(10),
    CHECKREIN_DATA_DIR: z.string().optional(),
    CHECKREIN_ADMIN_KEY: z
      .string()
      .min(32, 'must be at least 32 characters')
      .regex(/^[ -~]+$/, 'must be printable ASCII, since it travels in a header')
      .optional(),
    CHECKREIN_SECRET: z.string().min(32, 'must be at least 32 characters').optional(),
    CHECKREIN_ALLOW_HOSTS: list.pipe(z.array(allowedHost)).default([]),
    CHECKREIN_MCP_FILE: z.string().optional(),
    CHECKREIN_MAIL_ALLOW_TRASH: list
      .pipe(z.array(z.string().regex(/^(first|org_[0-9a-z]{26})$/, 'must list organization ids, or the word first')))
      .default([]),
    CHECKREIN_MAIL_FILTER_SECONDS: number(1, 86_400).default(60),
    CHECKREIN_LOG_LEVEL: z
      .string()
      .toLowerCase()
      .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent'], 'must be debug, info, warn, error or silent'))
      .default('info'),
    CHECKREIN_CORS_ORIGINS: list.pipe(z.array(origin)).default([]),
    CHECKREIN_OIDC_ISSUER: issuer.optional(),
    CHECKREIN_OIDC_AUDIENCE: z.string().optional(),
    CHECKREIN_OIDC_ROLE_CLAIM: z.string().default('roles'),
    CHECKREIN_OIDC_ROLES: list.pipe(z.array(roleMapping)).prefault('admin=ADMIN,operator=OPERATOR,viewer=VIEWER'),
    CHECKREIN_OIDC_ORGANIZATION: z.string().optional(),
  })
  .refine((env) => !env.CHECKREIN_OIDC_ISSUER || env.CHECKREIN_OIDC_AUDIENCE, {
    path: ['CHECKREIN_OIDC_AUDIENCE'],
    error: 'is required with CHECKREIN_OIDC_ISSUER, or tokens meant for other applications would sign in',
  });

export function readConfig(variables: NodeJS.ProcessEnv) {
  const given = Object.entries(variables).map(([name, value]) => [name, value?.trim() || undefined]);
  const parsed = environment.safeParse(Object.fromEntries(given));
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new SetupError(`${String(issue?.path[0])} ${issue?.message}.`);
  }
  const env = parsed.data;
  return {
    host: env.HOST,
    port: env.PORT,
    databaseUrl: env.DATABASE_URL,
    poolSize: env.CHECKREIN_POOL_SIZE,
    dataDir: dataFolder(env.CHECKREIN_DATA_DIR),
    adminKey: env.CHECKREIN_ADMIN_KEY,
    secret: env.CHECKREIN_SECRET,
    allowHosts: env.CHECKREIN_ALLOW_HOSTS,
    mcpFile: env.CHECKREIN_MCP_FILE,
    mailAllowTrash: env.CHECKREIN_MAIL_ALLOW_TRASH,
    mailFilterSeconds: env.CHECKREIN_MAIL_FILTER_SECONDS,
    logLevel: env.CHECKREIN_LOG_LEVEL,
    corsOrigins: env.CHECKREIN_CORS_ORIGINS,
    oidc:
      env.CHECKREIN_OIDC_ISSUER && env.CHECKREIN_OIDC_AUDIENCE
        ? {
            issuer: env.CHECKREIN_OIDC_ISSUER,
            audience: env.CHECKREIN_OIDC_AUDIENCE,
            roleClaim: env.CHECKREIN_OIDC_ROLE_CLAIM,
            roles: new Map(env.CHECKREIN_OIDC_ROLES),
            organizationId: env.CHECKREIN_OIDC_ORGANIZATION,
          }
        : undefined,
  };
}

export type Config = ReturnType<typeof readConfig>;
