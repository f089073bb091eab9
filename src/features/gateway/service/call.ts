import { type CallToolResult, ProtocolError } from '@modelcontextprotocol/server';
import { callingAgent } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { identifier, type Maybe, validate, wholeNumber } from '../../../common/validate.ts';
import { canonicalArguments } from '../../../engine/arguments.ts';
import type { ReasonCode } from '../../../engine/types.ts';
import type { Context } from '../../../service/context.ts';
import { mayRun, refusalOf, report, statusAfter } from '../../../service/run-tool.ts';
import { type Run, type ServedTool, UnknownOutcome } from '../../../service/served-tool.ts';
import type { CallStatus, Decision } from '../../decisions/tables.ts';
import { ACKNOWLEDGE, POLICIES } from '../../tools/built-in.ts';
import type { Flight } from './flight.ts';
import { findTool } from './tools.ts';
import { type Watch, watchOf } from './watch.ts';

const PROGRESS_MS = 5000;

export const waitSeconds = wholeNumber(0, 600);

interface ToolCall {
  tool: string;
  arguments?: unknown;
  /** With neither of these, the call belongs to the key's standing session. */
  sessionId?: Maybe<string>;
  conversation?: string | undefined;
  /** How long a held call waits for a person. */
  waitSeconds?: Maybe<number>;
  signal?: AbortSignal;
  onProgress?: Run['onProgress'];
}

export interface Called {
  decision: Decision;
  /** The tool's own, or one that tells the model why there is none. */
  result: CallToolResult;
  /** What the tool threw, unless that was written for the caller. */
  error?: unknown;
}

export const failure = (text: string): CallToolResult => ({
  content: [{ type: 'text', text: `Checkrein: ${text}` }],
  isError: true,
});

const cites = ({ reasons }: Decision, reason: ReasonCode) => reasons.some(({ code }) => code === reason);

function refused(decision: Decision, text: string): Called {
  const { id, outcome, reasons, approvalId, retryAt } = decision;
  const facts = { id, outcome, reasons, approvalId, retryAt: retryAt?.toISOString() ?? null };
  return { decision, result: { ...failure(text), _meta: { 'checkrein/decision': facts } } };
}

function whyNot(decision: Decision) {
  const { message } = refusalOf(decision);
  if (decision.outcome === 'ASK') {
    return `This call is pending, and has not run. ${message} Send exactly the same call again to go on waiting.`;
  }
  return cites(decision, 'NOT_ONBOARDED') ? `${message} Use ${POLICIES}, then ${ACKNOWLEDGE}.` : message;
}

/** It sends no requestId, so every decision is new and no tool can run twice for one. */
async function check(ctx: Context, watch: Watch, call: ToolCall, args: Run['arguments']) {
  const attempt = async () => {
    const sessionId = call.sessionId ?? (await watch.session(call.conversation));
    return ctx.gate.check(ctx.caller, { sessionId, tool: call.tool, arguments: args });
  };
  const decision = await attempt();
  if (call.sessionId || call.conversation || !cites(decision, 'SESSION_ENDED')) return decision;
  // This node has yet to hear that the standing session ended.
  watch.forgetStandingSession();
  return attempt();
}

async function hold(flight: Flight, approvalId: string, deadline: number, { onProgress }: ToolCall) {
  const message = `Waiting for a person to approve this call (${approvalId}).`;
  while (!flight.signal.aborted && Date.now() < deadline) {
    // It has to grow, and should stay below what the tool reports later.
    onProgress?.({ progress: 1 / (deadline - Date.now() + 1000), message });
    const answer = await flight.answerTo(approvalId, Math.min(PROGRESS_MS, deadline - Date.now()));
    if (answer) return answer;
  }
  return undefined;
}

function afterError(error: unknown, signal: AbortSignal): Omit<Called, 'decision'> & { status: CallStatus } {
  const status = statusAfter(error);
  const doubt = 'The call may or may not have taken effect; find out before you send it again.';
  // A tool may throw the signal's own reason, which says nothing of how far it had got.
  if (signal.aborted && (error === signal.reason || status === 'UNKNOWN')) {
    return { status: 'UNKNOWN', result: failure(`${signal.reason.message} ${doubt}`) };
  }
  if (error instanceof ApiError || error instanceof UnknownOutcome) return { status, result: failure(error.message) };
  if (error instanceof ProtocolError) return { status: 'FAILED', result: failure(error.message), error };
  return { status, result: failure(`The tool did not answer. ${doubt}`), error };
}

async function run(tool: ServedTool, given: Run) {
  try {
    const result = await tool.run(given);
    return { status: result.isError ? 'FAILED' : 'SUCCEEDED', result } as const;
  } catch (error) {
    return afterError(error, given.signal);
  }
}

async function serve(ctx: Context, watch: Watch, flight: Flight, call: ToolCall): Promise<Called> {
  const { signal } = flight;
  const deadline = Date.now() + validate(waitSeconds, call.waitSeconds ?? 0, 'waitSeconds') * 1000;
  let tool = await findTool(ctx, validate(identifier, call.tool, 'tool'));
  const sent = (call.arguments ?? {}) as Run['arguments'];
  // The gate checks the arguments' form and size too, but only after this step.
  const args = tool?.prepare ? await tool.prepare({ ctx, arguments: canonicalArguments(sent).value, signal }) : sent;
  signal.throwIfAborted();

  let decision = await check(ctx, watch, call, args);
  flight.decided(decision);
  while (tool && decision.outcome === 'ASK' && decision.approvalId) {
    const { approvalId } = decision;
    const answer = await hold(flight, approvalId, deadline, call);
    if (signal.aborted) return refused(decision, `${signal.reason.message} The call has not run.`);
    if (!answer) break;
    if (answer === 'EXPIRED') return refused(decision, `The approval of this call (${approvalId}) has expired.`);
    tool = await findTool(ctx, call.tool);
    decision = await check(ctx, watch, call, args);
    flight.decided(decision);
  }

  const notServed = 'No such tool is served here now; list the tools again.';
  if (decision.outcome !== 'ALLOW') {
    return refused(decision, !tool && decision.outcome === 'ASK' ? notServed : whyNot(decision));
  }
  if (!tool || !mayRun(decision) || signal.aborted) {
    await report(ctx, decision, 'FAILED');
    if (signal.aborted) return refused(decision, `${signal.reason.message} The call has not run.`);
    return refused(decision, mayRun(decision) ? notServed : whyNot(decision));
  }

  const { sessionId, id: decisionId } = decision;
  const { onProgress } = call;
  const { status, ...ending } = await run(tool, { ctx, sessionId, decisionId, arguments: args, signal, onProgress });
  await report(ctx, decision, status);
  return { decision, ...ending };
}

/** Checks a call of a served tool, waits if it is held, runs it and reports. It throws only if the tool has not run. */
export function callTool(ctx: Context, call: ToolCall) {
  callingAgent(ctx.caller);
  const watch = watchOf(ctx);
  return watch.fly((flight) => {
    const cancel = () => flight.cancel(new ApiError('UNAVAILABLE', 'The caller cancelled this call.'));
    if (call.signal?.aborted) cancel();
    call.signal?.addEventListener('abort', cancel, { once: true });
    return serve(ctx, watch, flight, call).finally(() => call.signal?.removeEventListener('abort', cancel));
  });
}
