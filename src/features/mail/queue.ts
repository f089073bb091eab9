import { ApiError } from '../../common/errors.ts';
import { getOrCreate } from '../../common/maps.ts';

/** For one account on one node. By default Dovecot allows a user 10 connections from one address. */
const AT_ONCE = 3;
const WAIT_MS = 60_000;

const queues = new Map<string, { running: number; waiting: Set<() => void> }>();

function turnAmong(waiting: Set<() => void>, signal?: AbortSignal) {
  return new Promise<void>((resolve, reject) => {
    const leave = (settle: () => void) => () => {
      waiting.delete(begin);
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
      settle();
    };
    const begin = leave(resolve);
    const giveUp = leave(() =>
      reject(new ApiError('UNAVAILABLE', 'The mail account is busy with other calls. Try again later.')),
    );
    const timer = setTimeout(giveUp, WAIT_MS);
    signal?.addEventListener('abort', giveUp);
    waiting.add(begin);
    if (signal?.aborted) giveUp();
  });
}

/** Runs `work` when the account has an IMAP connection to spare, in order of arrival. */
export async function inTurn<T>(accountId: string, work: () => Promise<T>, signal?: AbortSignal) {
  const queue = getOrCreate(queues, accountId, () => ({ running: 0, waiting: new Set<() => void>() }));
  if (queue.running < AT_ONCE) queue.running++;
  else await turnAmong(queue.waiting, signal);
  try {
    return await work();
  } finally {
    const [next] = queue.waiting;
    if (next) next();
    else if (--queue.running === 0) queues.delete(accountId);
  }
}
