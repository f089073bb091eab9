/** Runs a task again and again, with a rest between runs. Returns the function that ends this and waits for the last run. */
export function repeat(restMs: number, task: () => Promise<unknown>, onError: (error: unknown) => void) {
  let running: Promise<unknown> | undefined;
  const timer = setInterval(() => {
    running ??= task()
      .catch(onError)
      .finally(() => {
        running = undefined;
      });
  }, restMs).unref();
  return async () => {
    clearInterval(timer);
    await running;
  };
}
