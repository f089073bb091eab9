import { setTimeout as sleep } from 'node:timers/promises';
import type { Decision } from './checks.ts';
import { isTransient, type Link } from './link.ts';
import { refusal, unreachable } from './refusal.ts';
import { CheckreinError } from './request.ts';
import { within } from './signals.ts';

const WATCH = 'subscription($id: ID!) { approval(id: $id) { status comment } }';
const LONGEST_WATCH_MS = 3_600_000;
const RETRY_MS = 500;

interface Answer {
  status: 'PENDING' | 'APPROVED' | 'USED' | 'REJECTED' | 'EXPIRED' | 'CANCELLED';
  comment: string | null;
}

/** The answer, or nothing if there is none after `ms`. */
async function watch(link: Link, id: string, ms: number, signal: AbortSignal) {
  const socket = await within(
    link.socket(),
    link.timeoutMs,
    () => CheckreinError.from({ message: 'No answer.' }),
    signal,
  );
  let stop = () => {};
  const answer = new Promise<Answer>((resolve, reject) => {
    stop = socket.subscribe<{ approval: Answer }>(
      WATCH,
      { id },
      ({ data, errors }) => {
        if (errors?.[0]) reject(CheckreinError.from(errors[0]));
        else if (data && data.approval.status !== 'PENDING') resolve(data.approval);
      },
      reject,
    );
  });
  const over = Symbol();
  try {
    return await within(answer, ms, () => over, signal);
  } catch (error) {
    if (error !== over) throw error;
    return undefined;
  } finally {
    stop();
  }
}

/** Returns when the call is worth checking again, and throws if it was rejected or nobody answered. */
export async function awaitApproval(
  link: Link,
  { id: decisionId, createdAt }: Decision,
  { id, expiresAt }: { id: string; expiresAt: string },
  signal: AbortSignal,
) {
  // Both times are the server's, so this machine's clock may be wrong.
  const deadline = performance.now() + Date.parse(expiresAt) - Date.parse(createdAt);
  let answer: Answer | undefined;
  while (!answer) {
    // Expiry may come without an event, so the approval is read again at its deadline.
    const left = deadline - performance.now();
    try {
      answer = await watch(link, id, left > 0 ? Math.min(left, LONGEST_WATCH_MS) : link.timeoutMs, signal);
    } catch (error) {
      if (signal.aborted || !isTransient(error)) throw error;
      if (performance.now() > deadline) throw unreachable(error);
      await sleep(RETRY_MS);
    }
  }
  const { status, comment } = answer;
  if (status === 'REJECTED') {
    const message = `A person rejected this call${comment ? ` (${comment})` : ''}; do not send it again.`;
    throw refusal('DENY', 'APPROVAL_REJECTED', message, { comment, decisionId });
  }
  if (status === 'EXPIRED') {
    const message = 'The approval for this call ran out of time; it was not rejected, and you may ask again.';
    throw refusal('EXPIRED', 'APPROVAL_EXPIRED', message, { decisionId });
  }
}
