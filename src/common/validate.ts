import { z } from 'zod';
import { badInput } from './errors.ts';
import { maskText } from './secrets.ts';

/** GraphQL gives an optional input as null or not at all. */
export type Maybe<T> = T | null | undefined;

/** Returns the clean value, or throws BAD_USER_INPUT naming the first field at fault. */
export function validate<T>(schema: z.ZodType<T>, input: unknown, name = 'input'): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw badInput(issue?.path.join('.') || name, issue?.message ?? 'is not valid');
}

/** Null and absence both mean "leave it as it is". */
export const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);

/** Text that PostgreSQL stores as it is. */
export const text = (max: number) =>
  z
    .string()
    .max(max, { error: `must be at most ${max} characters`, abort: true })
    .refine((value) => !value.includes('\0') && value.isWellFormed(), 'must not contain NUL or a lone surrogate');

export const identifier = text(256).min(1, 'must not be empty');

export const displayName = text(200)
  .trim()
  .min(1, 'must not be empty')
  .regex(/^\P{Cc}*$/u, 'must not contain control characters');

export const httpUrl = text(2000)
  .trim()
  .pipe(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }))
  .transform((given) => new URL(given))
  .refine(({ username, password }) => !username && !password, 'must not hold a user name or password');

export const wholeNumber = (min: number, max: number) => {
  const message = `must be from ${min} to ${max}`;
  return z.int(message).min(min, message).max(max, message);
};

export const futureDate = z.date().refine((date) => date.getTime() > Date.now(), 'must be in the future');

const remarkText = text(2000).trim().nullish();

/** A reason, note or comment, as it goes on the record. */
export async function remark(value: Maybe<string>, name: string) {
  const clean = validate(remarkText, value, name);
  return clean ? maskText(clean) : null;
}

function isTimeZone(name: string) {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    return false;
  }
}

export const timeZone = z.string().refine(isTimeZone, 'must be a time zone such as Europe/Berlin');
