import { z } from 'zod';
import type { Arguments } from '../arguments.ts';
import type { Gap } from './gaps.ts';
import type { FlowCall } from './judge.ts';
import { isPublic, PUBLIC } from './label.ts';
import { idOf, toolId } from './names.ts';
import type { Approval } from './offers.ts';
import type { Sanitizer, SanitizerPoint } from './policy.ts';
import { question, readReply } from './questions.ts';
import { attempt, isTooDeep } from './source.ts';

function requirementOf(gap: Gap) {
  switch (gap.kind) {
    case 'trust':
      return { kind: 'trust', required: gap.required };
    case 'audience':
      return { kind: 'audience', required: isPublic(gap.required) ? PUBLIC : gap.required };
    case 'excluded-effect':
      return { kind: 'effect', excludes: gap.effect };
    case 'prior-effect':
      return { kind: 'effect', contains: gap.effect };
    case 'attention':
      return { kind: 'attention', mark: gap.mark };
    default:
      throw new Error(`No authority closes a gap of kind ${gap.kind}.`);
  }
}

/** Nothing for an unbound authority, which never answers. */
export function authorityQuestion({ authority: { binding, hint, permits }, gaps }: Approval, call: FlowCall) {
  const artifact = { tool: idOf(call), arguments: call.arguments, requirements: gaps.map(requirementOf) };
  return binding && question(binding, 'authority', { hint, permits }, artifact);
}

/** For `tool_input`, the body is the arguments as JSON. */
export const sanitizerQuestion = (
  { binding, hint, permits }: Sanitizer,
  on: SanitizerPoint,
  tool: string,
  body: string,
) => question(binding, 'sanitizer', { hint, on, permits }, { tool: toolId(tool), body });

const reader =
  <T>(shape: z.ZodType<T>) =>
  (reply: unknown) =>
    attempt(
      () => readReply(reply, shape),
      (failure) => ({ failure }),
    );

const argumentsJson = z.string().transform((text, context): Arguments => {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === 'object' && value !== null && !Array.isArray(value) && !isTooDeep(value)) return { ...value };
  } catch {
    // Reported below, like JSON that is no object.
  }
  context.addIssue('Not a JSON object.');
  return z.NEVER;
});

/** Each gives the answer, or `{ failure }`. */
export const readAuthorityReply = reader(
  z.strictObject({ ruling: z.enum(['approve', 'deny']), reason: z.string().nullish() }),
);
export const readOutputReply = reader(z.strictObject({ body: z.string() }));
export const readInputReply = reader(z.strictObject({ body: argumentsJson }));
