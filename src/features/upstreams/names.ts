import { z } from 'zod';
import { sha256 } from '../../common/hash.ts';

const RESERVED = ['checkrein', 'mail'];

/** With no double or final underscore in it, a tool's name splits in only one way. */
export const serverName = z
  .string()
  .max(32, { error: 'must be at most 32 characters', abort: true })
  .regex(/^[a-z0-9]+([_-][a-z0-9]+)*$/i, 'must be letters and digits, with single hyphens or underscores between them')
  .refine((name) => !RESERVED.includes(name.toLowerCase()), `must not be ${RESERVED.join(' or ')}, which are reserved`);

/** What model providers accept. */
const MAX_LENGTH = 64;
const SUFFIXED = /-[0-9a-f]{12}$/;

/** Depends on no other tool, so it never changes. A name that looks rewritten is rewritten too, and so cannot pose as one. */
export function exposedName(server: string, tool: string) {
  const name = `${server}__${tool}`;
  const clean = name.replace(/[^\w-]/g, '_');
  if (clean === name && name.length <= MAX_LENGTH && !SUFFIXED.test(name)) return name;
  const suffix = `-${sha256(tool).slice(0, 12)}`;
  return clean.slice(0, MAX_LENGTH - suffix.length) + suffix;
}
