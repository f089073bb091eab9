import { warn } from '../output.ts';

const EVERY_MS = 2000;

/** Returns the function that is told how many entries are done, and now and then says so. */
export function progress(verb: string, total: number) {
  let due = performance.now() + EVERY_MS;
  return (done: number) => {
    if (performance.now() < due) return;
    due = performance.now() + EVERY_MS;
    warn(`${verb} ${done} of ${total} entries (${Math.floor((100 * done) / total)}%).`);
  };
}
