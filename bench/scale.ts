import assert from 'node:assert/strict';
import { POSTGRES } from '../test/kit/processes.ts';
import { CHECK, createFleet, cycle } from './kit/fleet.ts';
import { copyAgents, copyDecisions, grown } from './kit/grow.ts';
import { interleave, median, table, timed } from './kit/report.ts';
import { withServer } from './kit/server.ts';

const AGENTS = 100_000;
const DECISIONS = 5_000_000;
/** Those that are made through the API, and call. */
const LIVE = 100;

async function populate(url: string, installation, share: number) {
  const fleet = await createFleet(url, LIVE);
  await fleet.agents[0].check('search');
  const copies = AGENTS * share - LIVE;
  await grown(installation, async (sql) => {
    await copyAgents(sql, copies);
    await copyDecisions(sql, DECISIONS * share, copies);
  });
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
