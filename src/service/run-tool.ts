import { ApiError } from '../common/errors.ts';
import type { CallStatus, Decision } from '../features/decisions/tables.ts';
import type { CallInput } from '../gate/jobs.ts';
import type { Context } from './context.ts';

/** A trial allows an unassigned tool, but the server never runs one. */
export const mayRun = ({ outcome, workflow }: Decision) => outcome === 'ALLOW' && workflow !== null;

export function refusalOf({ outcome, reasons, approvalId }: Decision) {
  const why = reasons.map(({ message }) => message).join(' ') || 'This tool is not assigned to a workflow.';
  const waiting = outcome === 'ASK' ? ` Its approval is ${approvalId}.` : '';
  return new ApiError(outcome === 'PAUSED' ? 'PAUSED' : 'FORBIDDEN', why + waiting);
}

export const statusAfter = (error: unknown): CallStatus => (error instanceof ApiError ? 'FAILED' : 'UNKNOWN');

/** The server saw how the call ended, so it says so even if the key has lapsed since. */
export async function report({ gate, caller }: Context, ran: Decision, status: CallStatus) {
  try {
    const witness = { ...caller, keyId: null, expiresAt: null };
    await gate.report(witness, { decisionId: ran.id, status, tokens: null, costNanos: null, ran });
  } catch {
    // A result that cannot be recorded must not make a tool that ran look as if it had failed.
  }
}

/** For a mutation that counts as a call of a tool: checks the call, runs it, and reports the result. */
export async function runTool<T>(ctx: Context, call: Omit<CallInput, 'requestId'>, run: () => Promise<T>) {
  if (ctx.allowedTool === call.tool) return run();
  const decision = await ctx.gate.check(ctx.caller, call, { witnessed: true });
  if (!mayRun(decision)) throw refusalOf(decision);
  let status: CallStatus = 'SUCCEEDED';
  try {
    return await run();
  } catch (error) {
    status = statusAfter(error);
    throw error;
  } finally {
    await report(ctx, decision, status);
  }
}
