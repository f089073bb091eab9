import assert from 'node:assert/strict';
import { CHECK, cycle } from './fleet.ts';
import { httpConnection, httpRequest, load } from './load.ts';

export const times = (count: number, make) => Array.from({ length: count }, (_, i) => make(i));

/** Opens connections that send these requests in turn. */
export function sending(url: string, requests: Buffer[]) {
  const next = cycle(requests);
  return () => httpConnection(url, next);
}

export const requestOf = (url: string, agent, query: string, variables) =>
  httpRequest(`${url}/graphql`, { query, variables }, agent.key);

/** Opens connections that send varied checks for the whole fleet. */
export function checking(url: string, { agents, callOf }) {
  const nextAgent = cycle(agents);
  const requests = times(10_000, () => {
    const agent = nextAgent();
    return requestOf(url, agent, CHECK, { input: callOf(agent) });
  });
  return sending(url, requests);
}

/** A measurement under load, which also checks that every answer has its row. */
export function recorded({ admin }, ...args: Parameters<typeof load>) {
  const logged = async () =>
    (await admin.run('{ decisions(first: 1) { nodes { sequence } } }')).nodes[0]?.sequence ?? 0;
  return async () => {
    const before = await logged();
    const result = await load(...args);
    assert.equal((await logged()) - before, result.answers, 'Every answer must have its row');
    return result;
  };
}
