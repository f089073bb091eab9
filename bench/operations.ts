import assert from 'node:assert/strict';
import { startVitest } from 'vitest/node';
import { POSTGRES } from '../test/kit/processes.ts';
import { BUILD } from './kit/server.ts';

/** The operations come from the access tests' cases, which run only inside Vitest. */
export async function run(url: string) {
  assert(POSTGRES, 'This needs PostgreSQL');
  await startVitest('test', [], {
    config: false,
    watch: false,
    include: ['bench/kit/time-operations.ts'],
    provide: { build: BUILD, nodes: [url, url] },
    testTimeout: 0,
    disableConsoleIntercept: true,
    reporters: 'dot',
  });
  assert(!process.exitCode, 'An operation failed');
}
