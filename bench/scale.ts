import assert from 'node:assert/strict';
import { POSTGRES } from '../test/kit/processes.ts';
import { CHECK, createFleet, cycle } from './kit/fleet.ts';
import { interleave, median, table, timed } from './kit/report.ts';
import { withServer } from './kit/server.ts';

const AGENTS = 100_000;
const DECISIONS = 5_000_000;
/** Those that are made through the API, and call. */
const LIVE = 100;

/** Copies real rows, so the copies' hashes do not verify. Each copy of an agent has a cell of its own. */
async function grow(sql, agents: number, decisions: number) {
  await sql`create temporary table more as
    select 'agt_' || lpad(n::text, 26, '0') as id, n from generate_series(1, ${agents - LIVE}::int) as n`;
  await sql`insert into agents (organization_id, id, handle, name, status, first_grid_version, created_at)
    select organization_id, more.id, 'copy-' || n, name, status, first_grid_version, created_at
    from (select * from agents limit 1) as one, more`;
  await sql`insert into grid_entries select organization_id, more.id, kind, key, value
    from (select * from grid_entries where kind = 'OVERRIDE' limit 1) as one, more`;
  const [model] = await sql`select * from decisions limit 1`;
  const varied = {
    sequence: 'n',
    agent_id: `'agt_' || lpad((n % ${agents})::text, 26, '0')`,
    session_id: `'ses_' || lpad((n % ${agents})::text, 26, '0')`,
    tool_name: `'tool_' || n % 200`,
    outcome: `case when n % 20 = 0 then 'DENY' else 'ALLOW' end`,
  };
  const columns = Object.keys(model).map((name) => varied[name] ?? `"${name}"`);
  for (let from = 2; from <= decisions; from += 100_000) {
    await sql.unsafe(`insert into decisions select ${columns} from (select * from decisions where organization_id = '${model.organization_id}' and sequence = 1) as one,
      generate_series(${from}, ${Math.min(from + 99_999, decisions)}) as n`);
  }
  await sql`update ledgers set decision_sequence = ${decisions} where organization_id = ${model.organization_id}`;
  await sql.unsafe('analyze');
}

async function populate(url: string, installation, share: number) {
  const fleet = await createFleet(url, LIVE);
  await fleet.agents[0].check('search');
  await installation.withSql((sql) => sql.begin((tx) => grow(tx, AGENTS * share, DECISIONS * share)));
  assert.equal((await fleet.admin.run('{ agents { totalCount } }')).totalCount, AGENTS * share);
  return { ...fleet, nextAgent: cycle(fleet.agents), nextEffect: cycle(['ASK', 'ALLOW', 'DENY']) };
}

const page = (filter: string) => `{ decisions(first: 50 ${filter}) { nodes { id outcome toolName createdAt } } }`;

const WORK = {
  check({ nextAgent, callOf }) {
    const agent = nextAgent();
    return agent.run(CHECK, { input: callOf(agent) });
  },
  "Editing an agent's cell": ({ admin, agents, nextEffect }) =>
    admin.setCell(agents[1], 'auto_resolve_signal', nextEffect()),
  'Editing a default': ({ admin, nextEffect }) => admin.setDefault('auto_resolve_signal', nextEffect()),
  'A page of the log': ({ admin }) => admin.run(page('')),
  "A page of one agent's": ({ admin }) => admin.run(page('agentId: "copy-7"')),
  "A page of one tool's": ({ admin }) => admin.run(page('tool: "tool_7"')),
  'A page of refusals': ({ admin }) => admin.run(page('outcome: DENY')),
};

export async function run(url: string, installation) {
  assert(POSTGRES, 'This needs PostgreSQL');
  const large = await populate(url, installation, 1);
  await withServer(async (smallUrl: string, other) => {
    const small = await populate(smallUrl, other, 0.01);
    const rows = [];
    for (const [name, work] of Object.entries(WORK)) {
      const ms = await interleave(
        { small: () => timed(() => work(small)), large: () => timed(() => work(large)) },
        200,
      );
      rows.push([name, median(ms.small), median(ms.large), median(ms.large) / median(ms.small)]);
    }
    table(
      'With 100,000 agents and 5 million decisions',
      ['Work', 'At a hundredth, ms', 'At full size, ms', 'Ratio'],
      rows,
    );
  });
}
