import { screen } from '../../common/secrets.ts';
import { readOutputReply, redact, type Sanitizer, sanitizerQuestion } from '../../engine/flow/index.ts';
import type { Remedy } from '../../engine/types.ts';
import { asker, type Reach } from './externals.ts';

export type Delivery = { withheld: false; result: unknown } | { withheld: true; reason: string };

async function clean(reach: Reach, organizationId: string, remedy: Remedy, sanitizer: Sanitizer, result: unknown) {
  const { builtin } = sanitizer.binding;
  if (builtin) return redact(builtin, result, screen);
  const isText = typeof result === 'string';
  const question = sanitizerQuestion(sanitizer, 'tool_output', remedy.tool, isText ? result : JSON.stringify(result));
  const reply = readOutputReply(await asker(reach, organizationId, remedy.limits)(question));
  if ('failure' in reply) throw new Error(reply.failure);
  return isText ? reply.body : JSON.parse(reply.body);
}

/**
 * What an agent may see of a served tool's result: text, or any JSON value. Pass a tool's errors through it too.
 * It never throws: a result that cannot be cleaned is withheld.
 */
export async function applyRemedy(
  reach: Reach,
  organizationId: string,
  remedy: Remedy | undefined,
  result: unknown,
): Promise<Delivery> {
  if (remedy?.withhold) return { withheld: true, reason: 'The flow policy withholds its result.' };
  if (!remedy?.output) return { withheld: false, result };
  try {
    return { withheld: false, result: await clean(reach, organizationId, remedy, remedy.output, result) };
  } catch {
    // The error could quote the result.
    const reason = `Its result is withheld, since the sanitizer "${remedy.output.name}" gave no usable answer.`;
    return { withheld: true, reason };
  }
}
