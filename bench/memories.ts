import { resolve } from 'node:path';
import { newId } from '../src/common/ids.ts';
import { searchable } from '../src/db/search.ts';
import { createOrganization } from '../test/kit/organization.ts';
import { createInstallation } from '../test/kit/processes.ts';
import { seeded } from './kit/fleet.ts';
import { interleave, median, table } from './kit/report.ts';

const SIZES = [100, 10_000];
const ROUNDS = 30;

const COMMON = 'the customer to order a refund of invoice for shipping and delivery before contract approval'.split(
  ' ',
);
const FOREIGN = ['Договор подписан', '客户要求退款', '請求書を送付する', 'Café à Zürich'];
const TASK =
  'Write to the customer about the late delivery of their order, explain when a refund needs approval, and attach the invoice and shipping contract';

const search = (text: string) =>
  `memories(first: 20, filter: { search: "${text}" }) { nodes { id content confidence } }`;
const context = (text: string) => `context(query: "${text}") { text memories { id } }`;

const WORK = {
  'Search, a rare word': search('zeppelin'),
  'Search, a common word': search('customer'),
  'Search, Chinese': search('退款'),
  'Search, three words': search('customer refund zeppelin'),
  'Search, 24 words': search(TASK),
  'Context, no query': context(''),
  'Context, three words': context('customer refund zeppelin'),
  'Context, 24 words': context(TASK),
};

/** 8 to 40 words each, a third of them common ones. One in a hundred has the rare word, and one in ten another language. */
function memoriesOf({ organizationId, id }, count: number) {
  const random = seeded(1);
  const pick = (items) => items[random(items.length)];
  const word = () => (random(3) === 0 ? pick(COMMON) : (50_000 + random(5000) * 7919).toString(36));
  return Array.from({ length: count }, (_, i) => {
    const words = Array.from({ length: 8 + random(33) }, word);
    if (i % 100 === 0) words.push('zeppelin');
    if (i % 10 === 0) words.push(FOREIGN[(i / 10) % FOREIGN.length]);
    const content = words.join(' ');
    const time = new Date(Date.now() - random(365 * 86_400) * 1000).toISOString();
    return {
      organization_id: organizationId,
      id: newId('Memory'),
      agent_id: id,
      category: pick(['ORG_KNOWLEDGE', 'PREFERENCE', 'SKILL', 'CONTEXT']),
      importance: pick(['LOW', 'NORMAL', 'NORMAL', 'NORMAL', 'HIGH']),
      source: 'ADMINISTRATOR',
      base_confidence: (1 + random(100)) / 100,
      confirmed_at: time,
      created_at: time,
      author: '{}',
      searchable: searchable(content),
      content,
    };
  });
}

/** On an installation of its own, since the embedded database can be filled only while its server is stopped. */
export async function run() {
  const installation = await createInstallation(resolve(process.env.BENCH_BUILD ?? 'dist'));
  try {
    const server = await installation.start();
    const agents = [];
    for (const _ of SIZES) {
      const admin = await createOrganization(server.url);
      await admin.run('mutation { applyPolicyTemplates { id } }');
      const { organization } = await admin.run('{ viewer { organization { id } } }');
      agents.push(Object.assign(await admin.createAgent(), { organizationId: organization.id }));
    }
    await server.stop();
    await installation.withSql(async (sql) => {
      const rows = JSON.stringify(agents.flatMap((agent, i) => memoriesOf(agent, SIZES[i])));
      await sql`insert into memories select * from json_populate_recordset(null::memories, ${rows}::text::json)`;
      await sql`analyze`;
    });
    const { url } = await installation.start();

    const rows = [];
    for (const [name, field] of Object.entries(WORK)) {
      const time = (agent) => async () => {
        const start = performance.now();
        const found = (await agent.on(url).run(`{ viewer { agent { found: ${field} } } }`)).agent.found;
        if ((found.nodes ?? found.memories).length === 0) throw new Error(`${name} found nothing.`);
        return performance.now() - start;
      };
      const results = await interleave({ small: time(agents[0]), large: time(agents[1]) }, ROUNDS);
      const [small, large] = [median(results.small), median(results.large)];
      rows.push([name, small, large, large / small]);
    }
    table("One agent's memories", ['Work', '100 memories, ms', '10,000 memories, ms', 'Ratio'], rows);
  } finally {
    await installation.remove();
  }
}
