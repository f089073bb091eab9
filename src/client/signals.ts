export const either = (signal: AbortSignal, other?: AbortSignal) => (other ? AbortSignal.any([signal, other]) : signal);

/** Gives up on `work`, which goes on, when the time is over or the signal fires. */
export function within<T>(work: Promise<T>, ms: number, late: () => unknown, signal?: AbortSignal) {
  return new Promise<T>((resolve, reject) => {
    const leave = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    };
    const fail = (error: unknown) => {
      leave();
      reject(error);
    };
    const abort = () => fail(signal?.reason);
    const timer = setTimeout(() => fail(late()), ms);
    work.then(resolve, reject).finally(leave);
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort);
  });
}
