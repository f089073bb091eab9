import { newId } from '../src/common/ids.ts';
import { createOrganization } from '../test/kit/organization.ts';
import { acknowledge, addPolicy, archivePolicy, updatePolicy } from '../test/kit/policies.ts';
import { interleave, median, table, timed } from './kit/report.ts';

const SIZES = [100, 10_000];
const ROUNDS = 100;

const OVERVIEW = `{ overview {
  policies { total mandatory } onboarding { total notStarted inProgress completed needsRenewal }
  agents { total active paused } pendingApprovals(first: 10) { totalCount nodes { id } }
  recentInterventions(first: 10) { nodes { id } } pauseAll { paused } } }`;

/** The default policies, and one agent in each onboarding status. */
async function createModels(url: string) {
  const admin = await createOrganization(url);
  const policies = await admin.run('mutation { applyPolicyTemplates { id current { id } } }');
  const agents = await Promise.all(['fresh', 'begun', 'done', 'stale'].map((handle) => admin.createAgent(handle)));
  const [, begun, done, stale] = agents;
  await acknowledge(stale, ...policies);
  policies[0] = await updatePolicy(admin, policies[0], { content: 'Lock the door.' });
  await acknowledge(done, ...policies);
  await acknowledge(begun, policies[1]);
  return { admin, policies, agents };
}

/** Copies the models' rows, since the API would take minutes. */
async function multiply(sql, models, size: number) {
  const ids = Array.from({ length: size - models.length }, () => newId('Agent'));
  const originals = ids.map((_, i) => models[i % models.length].id);
  const copies = 'unnest($1::text[], $2::text[]) as copy (id, model)';
  await sql.unsafe(
    `insert into agents (organization_id, id, handle, name, status, first_grid_version, created_at)
     select organization_id, copy.id, copy.id, name, status, first_grid_version, created_at
     from ${copies} join agents on agents.id = model`,
    [ids, originals],
  );
  await sql.unsafe(
    `insert into onboardings (organization_id, agent_id, acknowledged, completed, digest)
     select organization_id, copy.id, acknowledged, completed, digest from ${copies} join onboardings on agent_id = model`,
    [ids, originals],
  );
  return ids;
}

let edits = 0;

const WORK = {
  'The overview': ({ admin }) => admin.run(OVERVIEW),
  'Rewording a mandatory policy': ({ admin, policies }) =>
    updatePolicy(admin, policies[0], { content: `Lock door ${++edits}.` }),
  'Archiving one and putting it back': async ({ admin, policies }) => {
    await archivePolicy(admin, policies[2]);
    await archivePolicy(admin, policies[2], false);
  },
};

export async function run(url: string, installation, server) {
  const models = await Promise.all(SIZES.map(() => createModels(url)));
  await server.stop();
  const ids = [];
  await installation.withSql(async (sql) => {
    for (const [i, size] of SIZES.entries()) ids.push(await multiply(sql, models[i].agents, size));
    await sql.unsafe('vacuum analyze');
  });
  const restarted = await installation.start({ CHECKREIN_LOG_LEVEL: 'warn' });
  const [small, large] = models.map((fleet) => ({ ...fleet, admin: fleet.admin.on(restarted.url) }));

  const { total, ...statuses } = (await large.admin.run(OVERVIEW)).onboarding;
  if (total !== SIZES[1] || Object.values(statuses).some((count) => count !== total / 4)) {
    throw new Error(`The fleet is not evenly mixed: ${JSON.stringify(statuses)}`);
  }

  const rows = [];
  async function compare(name: string, work) {
    const times = await interleave(
      { small: () => timed(() => work(small)), large: () => timed(() => work(large)) },
      ROUNDS,
    );
    rows.push([name, median(times.small), median(times.large), median(times.large) / median(times.small)]);
  }
  for (const [name, work] of Object.entries(WORK)) await compare(name, work);
  for (const [i, { admin }] of [small, large].entries()) {
    await addPolicy(admin, { appliesTo: ids[i].slice(0, SIZES[i] / 10) });
  }
  await compare('The overview, when a policy lists a tenth of the agents', WORK['The overview']);
  await compare('Listing those that need renewal, likewise', ({ admin }) =>
    admin.run('{ onboardings(status: NEEDS_RENEWAL, first: 20) { totalCount nodes { id } } }'),
  );
  table('Policies in a large fleet', ['Work', '100 agents, ms', '10,000 agents, ms', 'Ratio'], rows);
}
