// Grows an organization by copying its real rows, so the copies' hashes do not verify.
import assert from 'node:assert/strict';
import { grant, hold } from '../../test/kit/approvals.ts';
import { remember } from '../../test/kit/memories.ts';
import { createChannel, testChannel } from '../../test/kit/notifications.ts';
import { acknowledge, addPolicy } from '../../test/kit/policies.ts';
import { createRule, updateRule } from '../../test/kit/rules.ts';
import { yellAbout } from '../../test/kit/yells.ts';

/** Each statement must end within the pool's time limit. */
const AT_ONCE = 100_000;

// These give SQL, in which `n` is the number of the copy, from 1, and `one` the row that is copied.
const id = (prefix: string, number = 'n') => `'${prefix}_' || lpad((${number})::text, 26, '0')`;
const every = (nth: number, rare: string, usual: string) => `case when n % ${nth} = 0 then ${rare} else ${usual} end`;
const inTurn = (prefix: string, count: number) => id(prefix, `1 + n % ${count}`);
const overADay = (count: number, number = 'n') => `now() - interval '1 day' * (1 - (${number}) / ${count}.0)`;

function logId(sequence: string, like = 'one.id') {
  const digit = (shift) => `substr('0123456789abcdefghijklmnopqrstuv', 1 + ((${sequence}) >> ${shift} & 31)::int, 1)`;
  return `overlay(${like} placing ${[20, 15, 10, 5, 0].map(digit).join(' || ')} from 20)`;
}

/** Copies a row that meets `where`. `varied` gives SQL for the columns that differ. */
async function copy(sql, table: string, count: number, varied: Record<string, string>, where = 'true') {
  await sql.unsafe(`create temporary table one as select * from ${table} where ${where} limit 1`);
  const [one] = await sql.unsafe('select * from one');
  assert(one, `There is no row of ${table} to copy`);
  const given = { created_at: overADay(count), ...varied };
  const columns = Object.keys(one).map((name) => given[name] ?? `one."${name}"`);
  for (let from = 1; from <= count; from += AT_ONCE) {
    const numbers = `generate_series(${from}, ${Math.min(from + AT_ONCE - 1, count)}) as n`;
    await sql.unsafe(`insert into ${table} select ${columns} from one, ${numbers}`);
  }
  await sql`drop table one`;
}

/** Takes numbers from a log, and gives the one before the first. */
async function reserve(sql, log: 'decision' | 'event', count: number) {
  const [{ head }] = await sql.unsafe(`update ledgers set ${log}_sequence = ${log}_sequence + ${count}
    where organization_id = (select organization_id from agents limit 1) returning ${log}_sequence as head`);
  return Number(head) - count;
}

/** Each has a cell of its own. */
export async function copyAgents(sql, count: number, varied = {}) {
  await copy(sql, 'agents', count, { id: id('agt'), handle: `'copy-' || n`, ...varied });
  await copy(sql, 'grid_entries', count, { agent_id: id('agt') }, `kind = 'OVERRIDE'`);
}

/** Spreads them over the copied agents. They take every `step`th number of the log. */
export async function copyDecisions(sql, count: number, agents: number, varied = {}, step = 1) {
  const head = await reserve(sql, 'decision', count * step);
  const sequence = `${head} + n * ${step}`;
  const columns = {
    sequence,
    id: logId(sequence),
    agent_id: inTurn('agt', agents),
    session_id: inTurn('ses', agents),
    tool_name: `'tool_' || n % 200`,
    outcome: every(20, `'DENY'`, `'ALLOW'`),
  };
  await copy(sql, 'decisions', count, { ...columns, ...varied }, 'sequence = 1');
  return head;
}

export const silence = (admin, id: string) =>
  admin.run('mutation($id: ID!) { updateNotificationChannel(id: $id, input: { enabled: false }) { id } }', { id });

/** An agent with one of everything that grows in use. */
async function createVeteran(admin) {
  const agent = await admin.createAgent('demo');
  await admin.setCell(agent, 'record_data', [1000, 3600]);
  const ruleId = await createRule(admin, 'ALERT');
  const decision = await agent.check('save_note', { note: 'Order 7 came late' });
  await agent.report(decision.id, { tokens: 500 });
  await updateRule(admin, ruleId, { enabled: false });
  await hold(agent);
  await grant(admin, agent, { tool: 'send_mail' });
  await yellAbout(agent);
  await remember(agent, agent, 'The customer prefers mail.');
  await acknowledge(agent, await addPolicy(admin, { enforcement: 'RECOMMENDED' }));
  await admin.intervene('pause', agent);
  await admin.intervene('resume', agent);
  // The server itself, by a name that the address guard refuses, so nothing is sent.
  const channel = await createChannel(admin, { webhookUrl: admin.url.replace('127.0.0.1', 'localhost') });
  await testChannel(admin, channel);
  await silence(admin, channel.id);
  return { veteran: agent, decisionId: decision.id };
}

/**
 * Gives the installation's only organization a day of history, in proportion to its agents. A hundredth of the agents are
 * paused. Returns the agent "demo", which has about a tenth of the history.
 */
export async function growEverything(admin, installation, agents: number) {
  const { veteran, decisionId } = await createVeteran(admin);
  const agent_id = every(11, `'${veteran.id}'`, inTurn('agt', agents));
  const [many, calls, entries] = [agents * 5, agents * 25, agents * 10];
  const past = `now() - interval '1 minute'`;

  async function grow(sql) {
    const [{ latest }] = await sql`select max(number) as latest from versions`;
    const version = `${latest} + n`;
    const paused = { status: every(100, `'PAUSED'`, 'status'), intervention_id: every(100, id('int'), 'null') };
    await copyAgents(sql, agents, { ...paused, first_grid_version: version });
    await copy(sql, 'versions', agents, { id: id('prm'), number: version }, `number = ${latest}`);
    await copy(sql, 'grid_changes', agents, { agent_id: id('agt'), version }, `kind = 'OVERRIDE'`);
    const key = { id: id('key'), agent_id: id('agt'), secret_hash: 'md5(n::text)' };
    await copy(sql, 'api_keys', agents, key, `role = 'AGENT'`);
    await copy(sql, 'onboardings', agents, { agent_id: id('agt') });
    await copy(sql, 'sessions', many, { id: id('ses'), agent_id, ended_at: every(2, past, 'null') });

    const tool = `'tool_' || (n - 1)`;
    await copy(sql, 'tools', agents / 10, { id: id('tol'), name: tool }, `name = 'refund'`);
    for (const table of ['grid_entries', 'grid_changes']) {
      await copy(sql, table, agents / 10, { key: tool }, `key = 'refund'`);
    }

    const first = await copyDecisions(sql, calls, agents, { agent_id }, 2);
    const decision_id = logId(`${first} + n * 2`, `'${decisionId}'`);
    await copy(sql, 'results', calls, { sequence: `${first} + n * 2 - 1`, decision_id, agent_id });
    const about = { agent_id, decision_id };
    const open = { status: every(500, 'status', `'USED'`), expires_at: `now() + interval '1 day'` };
    await copy(sql, 'approvals', many, { ...about, ...open, id: id('apr'), call_key: 'md5(n::text)' });
    await copy(sql, 'yells', agents, { ...about, id: id('yel'), resolved_at: every(10, 'null', past) });
    await copy(sql, 'grants', agents, { id: id('grt'), agent_id, expires_at: past });
    await copy(sql, 'memories', many, { id: id('mem'), agent_id }, 'policy_id is null');
    await copy(sql, 'notification_deliveries', many, { id: id('dlv'), status: `'DELIVERED'` });

    const sequence = `${await reserve(sql, 'event', entries)} + n`;
    const event = { sequence, id: logId(sequence), agent_id, subject_id: agent_id };
    await copy(sql, 'events', entries, event, `type = 'AGENT_CREATED'`);
    await copy(sql, 'acknowledgements', many, { sequence, agent_id: inTurn('agt', agents) });
    const stops = { sequence, id: id('int'), agent_id: id('agt'), created_at: overADay(entries) };
    await copy(sql, 'interventions', agents, stops, `action = 'PAUSE'`);
    const alert = id('int', `${agents} + n`);
    const alerts = {
      ...about,
      sequence: `${sequence} + ${agents}`,
      id: alert,
      created_at: overADay(agents + many, `${agents} + n`),
    };
    await copy(sql, 'interventions', many, alerts, `action = 'ALERT'`);
    await copy(sql, 'alerts', many, { id: alert, acknowledged_at: every(100, 'null', past) });
  }

  await grown(installation, grow);
  return veteran;
}

/** Runs `grow` in a transaction, and leaves the tables as autovacuum would. */
export const grown = (installation, grow) =>
  installation.withSql(async (sql) => {
    await sql.begin(grow);
    await sql.unsafe('vacuum analyze');
  });
