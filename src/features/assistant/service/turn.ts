import type { ModelMessage, ToolResultPart } from 'ai';
import { ApiError } from '../../../common/errors.ts';
import { maskText } from '../../../common/secrets.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { askModel, forTheRecord } from '../../models/ask.ts';
import { requireModel } from '../../models/store.ts';
import { INSTRUCTIONS } from '../instructions.ts';
import { addStep, type NewStep, type Turn } from '../store.ts';
import { confine } from './confine.ts';
import { DRAFTING_TOOLS } from './drafting.ts';
import { READING_TOOLS } from './reading.ts';
import type { Outcome } from './tool.ts';

const MAX_ROUNDS = 20;
const MAX_TOOL_CALLS = 60;
const MAX_PROPOSALS = 3;
const MAX_RESULT_LENGTH = 100_000;
const MAX_HISTORY_LENGTH = 1_000_000;

const TOOLS = [...READING_TOOLS, ...DRAFTING_TOOLS];

const exhausted = (what: string) => new ApiError('TOO_LARGE', `The agent was stopped at its limit of ${what}.`);

/** A refusal goes back to the model, which can then repair what it sent. */
async function useTool(ctx: Context, name: string, input: unknown): Promise<Outcome & { failed?: true }> {
  try {
    const tool = TOOLS.find((known) => known.name === name);
    if (!tool) throw new ApiError('NOT_FOUND', 'There is no such tool.');
    return await tool.run(ctx, input);
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === 'UNAUTHENTICATED') throw error;
    return { failed: true, summary: error.message, result: { error: error.message } };
  }
}

async function forTheModel(result: unknown) {
  const json = await maskText(JSON.stringify(result));
  return json.length > MAX_RESULT_LENGTH ? `${json.slice(0, MAX_RESULT_LENGTH).toWellFormed()} [cut off]` : json;
}

/** Lets the model use its tools until it answers without one. Each step is stored, which checks the user's key again. */
export async function runTurn(ctx: Context, turn: Turn, history: readonly ModelMessage[]) {
  const confined = confine(ctx);
  const messages = [...history];
  let calls = 0;
  let proposals = 0;

  async function note(step: NewStep, kept?: ModelMessage[]) {
    const text = await forTheRecord(step.text, 20_000);
    const added = await change(ctx, 'assistant:use', (tx) => addStep(tx, turn, { ...step, text }, kept));
    if (!added) throw new ApiError('CONFLICT', 'This turn has ended.');
  }

  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (JSON.stringify(messages).length > MAX_HISTORY_LENGTH) throw exhausted(`${MAX_HISTORY_LENGTH} characters`);
    // Read for each round, so that one which was removed or replaced is sent nothing more.
    const model = await requireModel(ctx.db, turn.organizationId);
    const limits = { maxOutputTokens: 8192, timeoutSeconds: 300, retries: 2, signal: ctx.signal };
    const reply = await askModel(ctx, model, { system: INSTRUCTIONS, messages, tools: TOOLS, ...limits });
    if (reply.text.trim()) await note({ kind: 'REPLY', text: reply.text });
    messages.push(...reply.response.messages.filter(({ role }) => role === 'assistant'));
    if (reply.toolCalls.length === 0) {
      if (reply.finishReason === 'stop') return note({ kind: 'DONE', text: '' }, messages);
      throw new ApiError('UNAVAILABLE', `The model's answer broke off (it ended with "${reply.finishReason}").`);
    }

    const results: ToolResultPart[] = [];
    for (const { toolCallId, toolName, input } of reply.toolCalls) {
      ctx.signal.throwIfAborted();
      if (++calls > MAX_TOOL_CALLS) throw exhausted(`${MAX_TOOL_CALLS} tool calls`);
      if (toolName === 'propose' && proposals === MAX_PROPOSALS) throw exhausted(`${MAX_PROPOSALS} proposals`);
      const { result, summary, failed, proposalId = null } = await useTool(confined, toolName, input);
      if (proposalId) proposals++;
      const kind = failed ? 'TOOL_ERROR' : proposalId ? 'PROPOSAL' : 'TOOL';
      await note({ kind, text: summary, tool: await forTheRecord(toolName, 100), proposalId });
      const output = { type: failed ? ('error-text' as const) : ('text' as const), value: await forTheModel(result) };
      results.push({ type: 'tool-result', toolCallId, toolName, output });
    }
    messages.push({ role: 'tool', content: results });
  }
  throw exhausted(`${MAX_ROUNDS} rounds`);
}
