import { ApiError } from '../common/errors.ts';
import type { CallStatus, Decision } from '../features/decisions/tables.ts';
import type { CallInput } from '../gate/jobs.ts';
import type { Context } from './context.ts';

function refusalOf({ outcome, reasons, approvalId }: Decision) {
  const why = reasons.map(({ message }) => message).join(' ') || 'This tool is not assigned to a workflow.';
  const waiting = outcome === 'ASK' ? ` Its approval is ${approvalId}.` : '';
  return new ApiError(outcome === 'PAUSED' ? 'PAUSED' : 'FORBIDDEN', why + waiting);
}

/** For a tool that the server runs itself: checks the call, runs it, and reports the result. */
export async function runTool<T>({ gate, caller }: Context, call: Omit<CallInput, 'requestId'>, run: () => Promise<T>) {
  const decision = await gate.check(caller, call);
  // A trial allows an unassigned tool, but the server never runs one.
  if (decision.outcome !== 'ALLOW' || decision.workflow === null) throw refusalOf(decision);
  let status: CallStatus = 'SUCCEEDED';
  try {
    return await run();
  } catch (error) {
    status = error instanceof ApiError ? 'FAILED' : 'UNKNOWN';
    throw error;
  } finally {
    // A result that cannot be recorded must not make a tool that ran look as if it had failed.
    await (async () => gate.report(caller, { decisionId: decision.id, status, tokens: null, costNanos: null }))().catch(
      () => {},
    );
  }
}
