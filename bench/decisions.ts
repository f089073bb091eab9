import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { tool } from '../test/kit/flow.ts';
import { POSTGRES } from '../test/kit/processes.ts';
import { createRule } from '../test/kit/rules.ts';
import { checking, recorded, requestOf, sending, times } from './kit/checks.ts';
import { CHECK, createFleet, cycle, inChunks } from './kit/fleet.ts';
import { httpConnection, httpRequest, load, socketConnection } from './kit/load.ts';
import { hasOpa, startOpa } from './kit/opa.ts';
import { interleave, median, table, timed } from './kit/report.ts';
import { withServer } from './kit/server.ts';

const CHECK_MANY = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { id outcome reasons { code } } }';

const AGENTS = 1000;
const OPA = 'Open Policy Agent';
const HTTP = 'check over HTTP';

async function opaContenders(fleet) {
  const calls = times(10_000, (i) => ({
    agent: fleet.agents[i % AGENTS],
    input: fleet.callOf(fleet.agents[i % AGENTS]),
  }));
  const inputOf = ({ agent, input }) => ({ input: { agent: agent.id, tool: input.tool, arguments: input.arguments } });
  const [usual, roomy, silent] = [
    await startOpa(fleet),
    await startOpa(fleet, { GOGC: '800' }),
    await startOpa(fleet, {}, false),
  ];
  for (const call of calls.slice(0, 300)) {
    const { result } = await (await fetch(usual.url, { method: 'POST', body: JSON.stringify(inputOf(call)) })).json();
    assert.equal(
      (await call.agent.run(CHECK, { input: call.input })).outcome,
      result.outcome,
      'Both must decide alike',
    );
  }
  const loading = ({ url }, connections: number) => {
    const open = sending(
      url,
      calls.map((call) => httpRequest(url, inputOf(call))),
    );
    return () => load(connections, open);
  };
  return {
    [OPA]: loading(usual, 64),
    [`${OPA}, GOGC=800`]: loading(roomy, 64),
    [`${OPA}, no log`]: loading(silent, 64),
    [`${OPA}, one caller`]: loading(usual, 1),
  };
}

/** Every call is charged to a limit, judged by a rule of the flow policy, and seen by 20 rules. */
async function governedFleet(url: string) {
  const fleet = await createFleet(url, AGENTS);
  const { admin, tools, agents } = fleet;
  await admin.setDefault('run_assistant', [1e9, 3600]);
  for (let i = 1; i < 20; i++) await createRule(admin, 'ALERT', { when: `call.arguments.amount > ${1000 + i}` });
  const rules = tools.map(({ name }) =>
    tool(name, "delta = { audience = ['internal'] }", "requires = { trust = 'trusted' }"),
  );
  const source = ['[policy]\nversion = 2', ...rules].join('\n');
  const saved = await admin.run('mutation($source: String!) { updateFlowPolicy(source: $source) { error } }', {
    source,
  });
  assert.equal(saved.error, null);
  await inChunks(AGENTS, async (i) => Object.assign(agents[i], { sessionId: await agents[i].startSession() }));
  return fleet;
}

/** How long `pauseAll` takes to return while checks saturate the server, and how long those take. */
async function stopUnderLoad({ admin }, open) {
  let busy = true;
  const loaded = load(64, open).finally(() => {
    busy = false;
  });
  const stops = [];
  while (busy) {
    stops.push(await timed(() => admin.pauseAll()));
    await admin.resumeAll();
  }
  return { stop: median(stops), check: (await loaded).p50 };
}

async function compare(url: string, embeddedUrl?: string) {
  const fleet = await createFleet(url, AGENTS);
  const { agents, callOf } = fleet;
  const single = checking(url, fleet);
  const many = sending(
    url,
    agents.slice(0, 200).map((agent) => requestOf(url, agent, CHECK_MANY, { inputs: times(100, () => callOf(agent)) })),
  );
  const text = 'The quick brown fox jumps over the lazy dog. '.repeat(1450);
  const large = sending(
    url,
    agents
      .slice(0, 64)
      .map((agent) => requestOf(url, agent, CHECK, { input: { ...callOf(agent), arguments: { text } } })),
  );
  const nextAgent = cycle(agents);
  const named = () =>
    httpConnection(url, () => {
      const agent = nextAgent();
      return requestOf(url, agent, CHECK, { input: { ...callOf(agent), requestId: randomUUID() } });
    });
  const socket = (i: number) => {
    const payloads = times(300, () => JSON.stringify({ query: CHECK, variables: { input: callOf(agents[i]) } }));
    return socketConnection(url, agents[i].key, cycle(payloads));
  };
  const governed = await governedFleet(url);
  const embedded = embeddedUrl && (await createFleet(embeddedUrl, AGENTS));

  const results = await interleave({
    ...(hasOpa() && (await opaContenders(fleet))),
    [HTTP]: recorded(fleet, 64, single),
    'check over HTTP, with a requestId': recorded(fleet, 64, named),
    'check over graphql-ws': recorded(fleet, 64, socket),
    'checkMany of 100, 8 connections': recorded(fleet, 8, many, 100),
    'check, one caller': recorded(fleet, 1, single),
    'check under a limit, a flow policy and 20 rules': recorded(governed, 64, checking(url, governed)),
    ...(embedded && { 'check on the embedded database': recorded(embedded, 64, checking(embeddedUrl, embedded)) }),
    'check with 64 KiB of arguments, 8 connections': recorded(fleet, 8, large),
  });

  const middle = (name: string, field: string) => median(results[name].map((result) => result[field]));
  const reference = OPA in results ? OPA : HTTP;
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
  const { stop, check } = await stopUnderLoad(fleet, single);
  table('A stop under full load', ['pauseAll, median ms', 'check, median ms', 'Ratio'], [[stop, check, stop / check]]);
}

export const run = (url: string) =>
  POSTGRES ? withServer((embeddedUrl: string) => compare(url, embeddedUrl), { embedded: true }) : compare(url);
