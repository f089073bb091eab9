import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { SetupError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import { readTextFile } from '../../common/text-file.ts';
import { plainText } from '../versions/diff.ts';
import { serverName } from './names.ts';

const entry = z.object({
  url: z.undefined('is not for this file: add HTTP servers with addMcpServer').optional(),
  command: z.string('must name a program').min(1, 'must name a program'),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  cwd: z.string().default('.'),
  organization: z.string().optional(),
  // Other hosts' keys are ignored, but ignoring this one would give the server to the first organization.
  organisation: z.undefined('is spelt "organization"').optional(),
  disabled: z.boolean().optional(),
});

const file = z.object({ mcpServers: z.record(z.string(), entry, 'must be an object of servers by name') });

export const fileError = (problem: string) => new SetupError(`CHECKREIN_MCP_FILE: ${problem}.`);

function parse<T>(schema: z.ZodType<T>, value: unknown, name: string) {
  const { data, error } = schema.safeParse(value);
  if (error) throw fileError(`${error.issues[0]?.path.join('.') || name}: ${error.issues[0]?.message}`);
  return data;
}

function readJson(path: string): unknown {
  try {
    return JSON.parse(plainText(readTextFile(path)));
  } catch (error) {
    // The parser's message quotes the file, which holds secrets.
    throw fileError(
      error instanceof SyntaxError ? `${path} is not valid JSON` : rootCause(error).message.replace(/\.$/, ''),
    );
  }
}

/** The stdio servers in the operator's file. */
export function readPrograms(path: string, firstOrganizationId: string) {
  const { mcpServers } = parse(file, readJson(path), path);
  return Object.entries(mcpServers)
    .filter(([, { disabled }]) => !disabled)
    .map(([name, { command, args, env, cwd, organization }]) => ({
      organizationId: organization ?? firstOrganizationId,
      name: parse(serverName, name, `the name ${JSON.stringify(name)}`),
      launch: { command, args, env, cwd: resolve(dirname(path), cwd) },
    }));
}

export type Program = ReturnType<typeof readPrograms>[number];
