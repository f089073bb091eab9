import { test as base, inject, onTestFinished } from 'vitest';
import { createOrganization } from './organization.ts';
import { createInstallation, launch } from './processes.ts';

export { Client } from './client.ts';
export { Admin, createOrganization, summary } from './organization.ts';
export { OWNER_KEY, POSTGRES } from './processes.ts';

export const BUILD: string = inject('build');

/** The shared servers' URLs. On the embedded database both are the same. */
export const NODES: [string, string] = inject('nodes');

/** `admin` is a fresh organization on the first node, and `agent` one of its agents, also there. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  admin: async ({}, use) => use(await createOrganization(NODES[0])),
  agent: async ({ admin }, use) => use(await admin.createAgent()),
});

/** For a test that needs servers of its own. */
export async function install(options = {}) {
  const installation = await createInstallation(BUILD, options);
  onTestFinished(() => installation.remove());
  return installation;
}

/** Runs `checkrein`, and ends it with the test at the latest. */
export function checkrein(args: string[], env = {}, options = {}) {
  const run = launch(BUILD, args, env, options);
  onTestFinished(() => void run.child.kill('SIGKILL'));
  return run;
}

/** What a refused operation was refused with. */
export const refusal = (pending: Promise<unknown>) =>
  pending.then(
    (value) => Promise.reject(new Error(`Expected a refusal, but got ${JSON.stringify(value)}`)),
    ({ code, field, message }) => ({ code, field, message }),
  );

/** Runs `count` tasks at once. */
export const parallel = (count: number, task) => Promise.all(Array.from({ length: count }, (_, i) => task(i)));

/** How often each value occurs. */
export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}
