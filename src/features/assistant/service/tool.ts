import type { JSONSchema7 } from 'ai';
import { z } from 'zod';
import { validate } from '../../../common/validate.ts';
import type { Context } from '../../../service/context.ts';

export interface Outcome {
  /** For the model. */
  result: unknown;
  /** For the person who follows the conversation. */
  summary: string;
  proposalId?: string;
}

export const defineTool = <T>(
  name: string,
  description: string,
  input: z.ZodType<T>,
  run: (ctx: Context, input: T) => Promise<Outcome>,
) => ({
  name,
  description,
  get schema() {
    return z.toJSONSchema(input, { io: 'input', target: 'draft-7', unrepresentable: 'any' }) as JSONSchema7;
  },
  run: (ctx: Context, given: unknown) => run(ctx, validate(input, given)),
});
