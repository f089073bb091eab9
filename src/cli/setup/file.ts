import { z } from 'zod';
import { SetupError } from '../../common/errors.ts';
import { kindOf } from '../../common/ids.ts';
import { HANDLE, TOOL_NAME } from '../../common/names.ts';
import { displayName, identifier, text } from '../../common/validate.ts';
import { warn } from '../output.ts';
import { readToml } from '../toml.ts';
import { counted } from '../words.ts';

export interface Fault {
  path: readonly PropertyKey[];
  message: string;
}

const isTable = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

/** A Map, since a record would silently drop the name __proto__. */
const named = <Value extends z.ZodType>(name: z.ZodString, value: Value, example: string) =>
  z
    .preprocess(
      (given) => (isTable(given) ? new Map(Object.entries(given)) : given),
      z.map(name, value, `must be tables such as [${example}]`),
    )
    .default(new Map());

const strict = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape, {
    error: ({ code }) =>
      `${code === 'unrecognized_keys' ? 'is not a known key; here you can set' : 'must be a table that sets'} ${Object.keys(shape).join(', ')}`,
  });

const handle = z
  .string()
  .regex(HANDLE, 'a handle is 1 to 64 letters, digits, dots, dashes or underscores, and starts with a letter or digit')
  .refine((value) => kindOf(value.toLowerCase()) !== 'Agent', 'a handle must not start like an id');

const agent = strict({
  name: displayName.optional(),
  tier: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['OBSERVE', 'ASSIST', 'ACT'], 'must be observe, assist or act'))
    .optional(),
});

const toolName = z.string().regex(TOOL_NAME, 'a name is 1 to 256 visible characters with no spaces');

const tool = strict({
  workflow: z.string({ error: ({ input }) => (input === undefined ? 'is required' : undefined) }),
  description: text(20_000).optional(),
  recipient_arguments: z
    .array(identifier)
    .max(20)
    .transform((names) => [...new Set(names)])
    .optional(),
});

const fleet = strict({ agents: named(handle, agent, 'agents.support'), tools: named(toolName, tool, 'tools.search') });

export type Fleet = z.output<typeof fleet>;

/** A path as TOML spells it. */
const place = (path: Fault['path']) =>
  path.map((key) => (/^[\w-]+$/.test(String(key)) ? String(key) : JSON.stringify(key))).join('.');

export function refuse(file: string, faults: readonly Fault[]): never {
  for (const { path, message } of faults) warn(`${file}: ${place(path)}: ${message}`);
  throw new SetupError(`${file} has ${counted(faults.length, 'fault')}. Nothing was changed.`);
}

export function readFleet(file: string): Fleet {
  const parsed = fleet.safeParse(readToml(file).table);
  if (!parsed.success) {
    const faults = parsed.error.issues.flatMap<Fault>((issue) =>
      issue.code === 'unrecognized_keys' ? issue.keys.map((key) => ({ ...issue, path: [...issue.path, key] })) : issue,
    );
    refuse(file, faults);
  }
  const { agents, tools } = parsed.data;
  if (agents.size + tools.size === 0) throw new SetupError(`${file} names no agents and no tools.`);
  return parsed.data;
}
