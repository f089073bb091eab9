import assert from 'node:assert/strict';
import { SCREENS } from '../../src/server/graphiql-screens.ts';
import type { Cases } from '../../test/access/scene.ts';
import { freshName } from '../../test/access/scene.ts';
import { mcpClient, textOf } from '../../test/kit/gateway.ts';
import { launch } from '../../test/kit/processes.ts';
import { updateRule } from '../../test/kit/rules.ts';
import { refused } from '../../test/kit/yells.ts';
import { silence } from './grow.ts';
import { BUILD } from './server.ts';

/** Sets the scene in an organization, and gives the work to time. */
type Operation = (organization) => Promise<() => Promise<unknown>>;

const all = (entries, operation: (given, name: string) => Operation): [string, Operation][] =>
  entries.map(([name, given]) => [name, operation(given, name)]);

const cases = Object.values(import.meta.glob<Cases>('../../test/access/cases/*.ts', { eager: true, import: 'default' }))
  .flatMap(Object.entries)
  .filter(([name]) => /^(Query|Mutation)\./.test(name));

/** Each gets a new agent, since it may stop or retire it. */
const rootFields = all(cases, ([roles, , given], name) => async ({ admin, veteran }) => {
  const aimed = typeof given !== 'string' || roles[0] === 'AGENT';
  const agent = aimed && (await admin.createAgent(freshName()));
  const scene = aimed && { admin, agent, other: veteran, decision: await agent.check('search') };
  const text = typeof given === 'string' ? given : await given(scene);
  return () => (roles[0] === 'AGENT' ? agent : admin).run(`${name.split('.')[0].toLowerCase()} { ${text} }`);
});

const screens = all(
  SCREENS.map((query) => [`Screen ${query.match(/^query (\w+)/m)[1]}`, query]),
  (query) =>
    async ({ admin }) =>
    () =>
      admin.run(query),
);

const TOOL_ARGUMENTS = {
  policies: () => ({}),
  acknowledge: () => ({ versionIds: [] }),
  remember: () => ({ content: 'The order came late.' }),
  recall: () => ({ search: 'order' }),
  budgets: () => ({}),
  yell: async (agent) => ({ decisionId: await refused(agent), message: 'Why?' }),
};

const tools = all(
  Object.entries(TOOL_ARGUMENTS).map(([name, given]) => [`checkrein__${name}`, given]),
  (given, name) =>
    async ({ admin, veteran }) => {
      // The veteran has used up its yells.
      const agent = name.endsWith('yell') ? await admin.createAgent(freshName()) : veteran;
      const [client, args] = await Promise.all([mcpClient(agent), given(agent)]);
      return () => client.call(name, args).then((result) => assert(!result.isError, textOf(result)));
    },
);

const toolList: Operation = async ({ veteran }) => (await mcpClient(veteran)).names;

const COMMANDS = [
  'status',
  'agents',
  'agents --top 10',
  'approvals',
  'setup --dry-run examples/fleet.toml',
  'audit export events',
  'policy preview bench/kit/draft.toml',
];

const commands = all(
  COMMANDS.map((line) => [`checkrein ${line}`, line.split(' ')]),
  (args) =>
    async ({ admin }) =>
    async () => {
      const { code, stderr } = await launch(BUILD, args, { CHECKREIN_URL: admin.url, CHECKREIN_KEY: admin.key }).exited;
      assert.equal(code, 0, stderr);
    },
);

export const OPERATIONS = [...screens, ['tools/list', toolList], ...tools, ...commands, ...rootFields];

/** Undoes what would burden later operations, or leave a repeat with nothing to do. */
export async function tidy({ admin, veteran }, name: string) {
  if (name === 'Mutation.pauseAll') await admin.resumeAll();
  if (name === 'Query.interventions') await admin.intervene('resume', veteran);
  if (name === 'Mutation.restorePermissions') await admin.registerTools();
  if (/judgements|Rule|Alert/.test(name)) {
    const { nodes } = await admin.run('{ rules(enabled: true) { nodes { id } } }');
    for (const { id } of nodes) await updateRule(admin, id, { enabled: false });
  }
  if (/notification/i.test(name)) {
    const { nodes } = await admin.run('{ notificationChannels { nodes { id enabled } } }');
    for (const { id } of nodes.filter(({ enabled }) => enabled)) await silence(admin, id);
  }
}
