import { readFileSync } from 'node:fs';
import { buildSchema } from 'graphql';
import { beforeAll, expect, test } from 'vitest';
import { Admin, Client, NODES, OWNER_KEY } from '../kit/index.ts';
import { type Cases, createScene, READERS } from './scene.ts';

const files = Object.values(import.meta.glob<Cases>('./cases/*.ts', { eager: true, import: 'default' }));
const cases = files.flatMap(Object.entries);

const ID = /\b[a-z]{3}_[0-9a-z]{26}\b/g;
const idsIn = (value) => JSON.stringify(value ?? null).match(ID) ?? [];

/** The outcome is "allowed", "null" or an error's code. */
async function attempt(client, kind, text) {
  const query = kind === 'Node' ? `{ node(id: "${text}") { __typename id } }` : `${kind.toLowerCase()} { ${text} }`;
  const stream = kind === 'Subscription' && client.subscribe(query, {}, 'sse');
  try {
    const value = await (stream ? stream.next() : client.run(query));
    return {
      outcome: [value].flat().every((item) => item === null) && value?.length !== 0 ? 'null' : 'allowed',
      value,
    };
  } catch (error) {
    return { outcome: error.code ?? error.message };
  }
}

const logHeads = (admin) => admin.send('{ events(first: 1) { nodes { id } } decisions(first: 1) { nodes { id } } }');

let allScopes: string[];
beforeAll(async () => {
  allScopes = (await (await createScene()).admin.run('{ viewer { scopes } }')).scopes;
});

test('every root field and every Node type has exactly one case', () => {
  const schema = buildSchema(readFileSync('schema/schema.graphql', 'utf8'));
  const roots = [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()];
  const expected = [
    ...roots.flatMap((root) => Object.keys(root.getFields()).map((field) => `${root.name}.${field}`)),
    ...schema.getPossibleTypes(schema.getType('Node')).map(({ name }) => `Node.${name}`),
  ];
  expect(cases.map(([name]) => name).sort()).toEqual(expected.sort());
});

test.for(cases)('%s', async ([name, [roles, scope, given, { shared = false } = {}]]) => {
  const [kind, subject] = name.split('.');
  const [scene, abroad] = await Promise.all([createScene(), createScene()]);
  const { admin, agent, other } = scene;
  const prepare = async (where) => (typeof given === 'string' ? given : given(where));
  const custom = (scopes) => admin.createKey('CUSTOM', { scopes });
  const needed = [scope].flat();
  const allBut = async (lacking) => [
    `every scope but ${lacking}`,
    await custom(allScopes.filter((held) => held !== lacking)),
  ];

  const callers = {
    ADMIN: admin,
    OPERATOR: await admin.createKey('OPERATOR'),
    VIEWER: await admin.createKey('VIEWER'),
    AGENT: agent,
    ...Object.fromEntries(await Promise.all(needed.map(allBut))),
    ...(allScopes.includes(needed[0]) && { 'only the scope': await custom(needed) }),
  };
  const welcome = [...roles, 'only the scope', 'every scope but any'];

  const text = await prepare(scene);
  await prepare(abroad);
  if (kind !== 'Node') expect(text).toMatch(new RegExp(`^${subject}\\b`));
  const aimed = idsIn(text).length > 0;
  const before = await logHeads(admin);

  expect(await attempt(new Client(admin.url), kind, text)).toEqual({ outcome: 'UNAUTHENTICATED' });
  for (const [who, client] of Object.entries(callers)) {
    if (!welcome.includes(who)) expect(await attempt(client, kind, text), who).toEqual({ outcome: 'FORBIDDEN' });
  }

  // Outsiders are refused what the case names. If it names nothing, they see and change only their own.
  const foreign = [];
  for (const [role, client] of Object.entries({ ADMIN: abroad.admin, AGENT: abroad.agent })) {
    const { outcome, value } = await attempt(client, kind, text);
    const expected = !roles.includes(role) ? /^FORBIDDEN$/ : aimed ? /^(NOT_FOUND|null)$/ : /^allowed$/;
    expect(outcome, `another organization's ${role}`).toMatch(expected);
    foreign.push(...idsIn(value));
  }
  expect(await logHeads(admin), 'the logs after refusals').toEqual(before);

  const { outcome, value } = await attempt(other, kind, text);
  const expected = !roles.includes('AGENT') ? /^FORBIDDEN$/ : aimed && !shared ? /^(NOT_FOUND|null)$/ : /^allowed$/;
  expect(outcome, 'another agent').toMatch(expected);
  const personal = [agent.id, agent.keyId, agent.sessionId, scene.decision.id];
  expect(idsIn(value).filter((id) => personal.includes(id))).toEqual([]);

  for (const [who, client] of Object.entries(callers)) {
    if (!welcome.includes(who)) continue;
    const { outcome, value } = await attempt(client, kind, await prepare(scene));
    expect(outcome, who).toBe('allowed');
    if (kind === 'Node') expect(value.__typename).toBe(subject);
    expect(idsIn(value).filter((id) => foreign.includes(id))).toEqual([]);
  }
});

test("only the first organization's admins create organizations", async () => {
  const owner = new Admin(NODES[0], OWNER_KEY);
  const outcomes = [];
  for (const role of READERS) {
    const key = await owner.createKey(role);
    outcomes.push((await attempt(key, 'Mutation', 'createOrganization(name: "New") { organization { id } }')).outcome);
  }
  expect(outcomes).toEqual(['allowed', 'FORBIDDEN', 'FORBIDDEN']);
});
