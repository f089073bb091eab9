import type { JSONSchema7, LanguageModel, ModelMessage } from 'ai';
import { ApiError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import type { Outbound } from '../../common/outbound.ts';
import { maskText } from '../../common/secrets.ts';
import { visible } from '../../common/visible.ts';
import type { Vault } from '../credentials/vault.ts';
import { sealedFor } from './store.ts';
import type { Model } from './tables.ts';

const MAX_REPLY_BYTES = 2 ** 20;

/** A request that failed with one of these reached no model. */
const UNSENT = ['ECONNREFUSED', 'ENOTFOUND', 'FORBIDDEN'];

export class ModelFailure extends ApiError {
  constructor(
    message: string,
    /** Asking again may help. */
    readonly passing: boolean,
    /** It is certain that no tokens were spent. */
    readonly free: boolean,
  ) {
    super('UNAVAILABLE', message);
  }
}

/** Text from a model or its endpoint, as it may be stored and shown. */
export const forTheRecord = async (text: string, max: number) => visible((await maskText(text)).slice(0, max));

const bounded =
  (send: typeof fetch): typeof fetch =>
  async (url, init) => {
    const response = await send(url, init).catch((error) => {
      // The SDK would take the address guard's refusal for a lost connection, and try again.
      throw rootCause(error) instanceof ApiError ? rootCause(error) : error;
    });
    let left = MAX_REPLY_BYTES;
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        left -= chunk.length;
        if (left < 0) throw new Error('Its reply is over 1 MiB.');
        stream.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(meter), response) : response;
  };

async function connect(model: Model, apiKey: string | null, send: typeof fetch): Promise<LanguageModel> {
  const reach = { baseURL: model.baseUrl, fetch: bounded(send) };
  if (model.provider === 'OPENAI_COMPATIBLE') {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    return createOpenAICompatible({ ...reach, name: 'model', ...(apiKey && { apiKey }) }).chatModel(model.name);
  }
  // The package's main entry reads the server's own ANTHROPIC_* variables, which are no tenant's to use.
  const { AnthropicMessagesLanguageModel } = await import('@ai-sdk/anthropic/internal');
  const headers = () => ({ 'anthropic-version': '2023-06-01', ...(apiKey && { 'x-api-key': apiKey }) });
  return new AnthropicMessagesLanguageModel(model.name, { ...reach, provider: 'anthropic.messages', headers });
}

interface Question {
  system: string;
  messages: ModelMessage[];
  /** Only described: the caller runs what the model asks for. */
  tools?: readonly { name: string; description: string; schema: JSONSchema7 }[];
  maxOutputTokens: number;
  timeoutSeconds: number;
  retries: number;
  signal: AbortSignal;
}

/** One exchange with an organization's model. The SDK loads on first use, so that start-up does not pay for it. */
export async function askModel(means: { vault: Vault; outbound: Outbound }, model: Model, question: Question) {
  const { organizationId, sealedKey } = model;
  const { system, messages, tools = [], maxOutputTokens, timeoutSeconds, retries, signal } = question;
  const apiKey = sealedKey && means.vault.open(organizationId, sealedFor(model), sealedKey);
  const { APICallError, generateText, jsonSchema, RetryError } = await import('ai');
  globalThis.AI_SDK_LOG_WARNINGS = false;
  const timeout = AbortSignal.timeout(timeoutSeconds * 1000);
  try {
    return await generateText({
      model: await connect(model, apiKey, means.outbound.for(organizationId).fetch),
      system,
      messages,
      tools: Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, { description, inputSchema: jsonSchema(schema) }]),
      ),
      maxOutputTokens,
      maxRetries: retries,
      abortSignal: AbortSignal.any([signal, timeout]),
      // The SDK would fetch a file that a message names, and not through the organization's way out.
      experimental_download: async (files) => files.map(() => null),
    });
  } catch (thrown) {
    signal.throwIfAborted();
    const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
    if (timeout.aborted) throw new ModelFailure(`The model did not answer in ${timeoutSeconds} seconds.`, true, false);
    const { statusCode = 0, isRetryable = false } = APICallError.isInstance(error) ? error : {};
    const { message, code = '' } = rootCause(error);
    const cause = await forTheRecord((apiKey ? message.replaceAll(apiKey, '[masked]') : message) || code, 300);
    throw new ModelFailure(
      `The model failed${statusCode >= 300 ? ` with status ${statusCode}` : ''}: ${cause}`,
      isRetryable,
      (statusCode >= 400 && statusCode < 500) || UNSENT.includes(code),
    );
  }
}
