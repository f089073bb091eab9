import assert from 'node:assert/strict';
import { CHECK, createFleet, cycle } from './kit/fleet.ts';
import { httpConnection, httpRequest, load, socketConnection } from './kit/load.ts';
import { hasOpa, startOpa } from './kit/opa.ts';
import { interleave, median, table } from './kit/report.ts';

const CHECK_MANY = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { id outcome reasons { code } } }';

const OPA = 'Open Policy Agent';

const times = (count: number, make) => Array.from({ length: count }, (_, i) => make(i));

async function opaContenders(fleet, calls) {
  const opa = await startOpa(fleet);
  const inputOf = ({ agent, input }) => ({ input: { agent: agent.id, tool: input.tool, arguments: input.arguments } });
  for (const call of calls.slice(0, 300)) {
    const { result } = await (await fetch(opa.url, { method: 'POST', body: JSON.stringify(inputOf(call)) })).json();
    assert.equal(
      (await call.agent.run(CHECK, { input: call.input })).outcome,
      result.outcome,
      'Both must decide alike',
    );
  }
  const next = cycle(calls.map((call) => httpRequest(opa.url, inputOf(call))));
  const open = () => httpConnection(opa.url, next);
  return { [OPA]: () => load(64, open), [`${OPA}, one caller`]: () => load(1, open) };
}

export async function run(url: string) {
  const fleet = await createFleet(url, 1000);
  const { admin, agents, callOf } = fleet;
  const endpoint = `${url}/graphql`;
  const calls = times(20_000, (i) => ({ agent: agents[i % agents.length], input: callOf(agents[i % agents.length]) }));

  const over = (requests: Buffer[]) => {
    const next = cycle(requests);
    return () => httpConnection(url, next);
  };
  const request = (agent, query, variables) => httpRequest(endpoint, { query, variables }, agent.key);
  const single = over(calls.map(({ agent, input }) => request(agent, CHECK, { input })));
  const many = over(
    agents.slice(0, 200).map((agent) => request(agent, CHECK_MANY, { inputs: times(100, () => callOf(agent)) })),
  );
  const text = 'The quick brown fox jumps over the lazy dog. '.repeat(1450);
  const large = over(
    agents.slice(0, 64).map((agent) => request(agent, CHECK, { input: { ...callOf(agent), arguments: { text } } })),
  );
  const socket = (i: number) => {
    const payloads = times(300, () => JSON.stringify({ query: CHECK, variables: { input: callOf(agents[i]) } }));
    return socketConnection(url, agents[i].key, cycle(payloads));
  };

  const baseline = hasOpa() ? await opaContenders(fleet, calls) : {};
  const logged = async () =>
    (await admin.run('{ decisions(first: 1) { nodes { sequence } } }')).nodes[0]?.sequence ?? 0;
  const recorded = (measure) => async () => {
    const before = await logged();
    const result = await measure();
    assert.equal((await logged()) - before, result.answers, 'Every answer must have its row');
    return result;
  };
  const results = await interleave({
    ...baseline,
    'check over HTTP': recorded(() => load(64, single)),
    'check over graphql-ws': recorded(() => load(64, socket)),
    'checkMany of 100, 8 connections': recorded(() => load(8, many, 100)),
    'check, one caller': recorded(() => load(1, single)),
    'check with 64 KiB of arguments, 8 connections': recorded(() => load(8, large)),
  });

  const middle = (name: string, field: string) => median(results[name].map((result) => result[field]));
  const reference = OPA in results ? OPA : 'check over HTTP';
  table(
    'Decisions, with 1,000 agents, 200 tools and 64 connections',
    ['Work', 'Decisions a second', `To ${reference}`, 'Median ms', 'p99 ms'],
    Object.keys(results).map((name) => [
      name,
      middle(name, 'rate'),
      middle(name, 'rate') / middle(reference, 'rate'),
      middle(name, 'p50'),
      middle(name, 'p99'),
    ]),
  );
}
