import { expect } from 'vitest';
import { NODES, parallel, refusal, test } from './kit/index.ts';
import {
  acknowledge,
  addPolicy,
  archivePolicy,
  limitedBy,
  restorePolicy,
  retire,
  updatePolicy,
} from './kit/policies.ts';

const MARKDOWN = '\uFEFF# Tïtle 😀\r\n\r\n\t* <b>a</b> & `b`  \r\n\\n e\u0301 规则\r\n\r\n';

async function names(client, filter = '') {
  const { nodes, totalCount } = await client.run(
    `{ policies(first: 50 ${filter}) { totalCount nodes { current { name } } } }`,
  );
  expect(totalCount).toBe(nodes.length);
  return nodes.map(({ current }) => current.name);
}

const history = async (client, { id }, fields = 'number') =>
  (await client.run(`query($id: ID!) { policy(id: $id) { versions { totalCount nodes { ${fields} } } } }`, { id }))
    .versions;

test('Markdown comes back exactly as written, in every version', async ({ admin }) => {
  const policy = await addPolicy(admin, { content: MARKDOWN });
  await updatePolicy(admin, policy, { content: '  indented\n\n' });
  expect((await history(admin.on(NODES[1]), policy, 'content')).nodes).toEqual([
    { content: '  indented\n\n' },
    { content: MARKDOWN },
  ]);
});

test('CRLF or a BOM makes no version, and beside another change it is no rewording', async ({ admin, agent }) => {
  const policy = await addPolicy(admin, { content: 'One\nTwo\n' });
  await acknowledge(agent, policy);
  for (const content of ['One\r\nTwo\r\n', '\uFEFFOne\nTwo\n', '\uFEFFOne\r\nTwo\n', 'One\nTwo\n', undefined]) {
    expect(await updatePolicy(admin, policy, { content, name: 'Rules', note: 'Saved' })).toEqual(policy);
  }
  const { current } = await updatePolicy(admin, policy, { content: '\uFEFFOne\r\nTwo\r\n', priority: 1 });
  expect(current).toMatchObject({ number: 2, diff: '- priority: 100\n+ priority: 1' });
  expect(await agent.run('{ onboardings { nodes { status } } }')).toEqual({ nodes: [{ status: 'COMPLETED' }] });
});

test('an edit has a diff, and restoring adds a version', async ({ admin }) => {
  const policy = await addPolicy(admin, { content: 'One\nTwo' });
  const edited = await updatePolicy(admin, policy, { content: 'One\nThree', note: 'Why', expectedVersion: 1 });
  expect(edited.current).toMatchObject({ number: 2, note: 'Why', diff: '- Two\n+ Three' });
  expect(await refusal(updatePolicy(admin, policy, { priority: 0, expectedVersion: 1 }))).toMatchObject({
    code: 'CONFLICT',
  });
  const restored = await restorePolicy(admin, policy, 1);
  expect(restored.current).toMatchObject({
    number: 3,
    content: 'One\nTwo',
    note: 'Restores version 1',
    diff: '- Three\n+ Two',
  });
  expect(await restorePolicy(admin, policy, 1)).toEqual(restored);
  expect(await refusal(restorePolicy(admin, policy, 9))).toMatchObject({ code: 'NOT_FOUND' });
});

test('an archived policy binds nobody, and keeps its acknowledgements', async ({ admin }) => {
  const [early, late] = await parallel(2, (i) => admin.createAgent(`agent-${i}`, 'ACT'));
  const policy = await addPolicy(admin);
  await acknowledge(early, policy);
  await archivePolicy(admin, policy);
  expect([await names(admin), await names(admin, 'archived: true'), await names(early, 'archived: true')]).toEqual([
    [],
    ['Rules'],
    [],
  ]);
  expect(await late.tries('save_note')).toBe('ALLOW');
  expect(await refusal(acknowledge(late, policy))).toMatchObject({ code: 'CONFLICT' });
  expect((await archivePolicy(admin, policy, false)).current.number).toBe(3);
  expect([await early.tries('save_note'), await late.tries('save_note')]).toEqual(['ALLOW', 'DENY NOT_ONBOARDED']);
});

test('templates applied twice, even at once, add nothing and undo nothing', async ({ admin }) => {
  const apply = (i) =>
    admin.on(NODES[i]).run('mutation { applyPolicyTemplates { id archived current { number category } } }');
  const [first, second] = await parallel(2, apply);
  expect(second).toEqual(first);
  expect(new Set(first.map(({ current }) => current.category)).size).toBe(6);
  await updatePolicy(admin, first[0], { name: 'Ours', content: 'Our words.' });
  await archivePolicy(admin, first[1]);
  const again = await apply(0);
  expect(again.map(({ id }) => id)).toEqual(first.map(({ id }) => id));
  expect(again.map(({ current }) => current.number)).toEqual([2, 2, 1, 1, 1, 1]);
  expect(await names(admin)).toEqual(['Ours', 'Data handling', 'Escalation', 'Communication', 'Brand voice']);
});

test('lists go by priority, and filter and search the current version', async ({ admin, agent }) => {
  await addPolicy(admin, { name: 'Ten', priority: 10, category: 'SECURITY', content: 'Café keys' });
  await addPolicy(admin, { name: 'Nine', priority: 9, enforcement: 'INFORMATIONAL', appliesTo: ['worker'] });
  await updatePolicy(admin, await addPolicy(admin, { name: 'Zero', content: 'Cafe' }), {
    priority: 0,
    content: 'Tea',
  });
  const other = await admin.createAgent('other');
  expect(await names(admin)).toEqual(['Zero', 'Nine', 'Ten']);
  expect(await names(admin, 'category: SECURITY')).toEqual(['Ten']);
  expect(await names(admin, `enforcement: INFORMATIONAL agentId: "${agent.id}"`)).toEqual(['Nine']);
  expect(await names(admin, `agentId: "${other.id}"`)).toEqual(['Zero', 'Ten']);
  expect(await names(admin, 'search: "CAFE"')).toEqual(['Ten']);
  expect(await names(admin, 'search: "%"')).toEqual([]);
});

test('an agent sees only what applies to it', async ({ admin, agent }) => {
  const other = await admin.createAgent('other');
  const hidden = await addPolicy(admin, { name: 'Payroll', content: 'Salaries', appliesTo: ['other'] });
  const widened = await addPolicy(admin, { content: 'Salaries', appliesTo: ['other'] });
  await updatePolicy(admin, widened, { content: 'Holidays', appliesTo: ['other', 'worker'] });

  expect([await names(agent), await names(agent, 'search: "salaries"')]).toEqual([['Rules'], []]);
  expect(await names(other, 'search: "salaries"')).toEqual(['Payroll']);
  expect(await refusal(names(agent, 'agentId: "other"'))).toMatchObject({ code: 'NOT_FOUND' });
  for (const id of [hidden.id, hidden.current.id, widened.current.id]) {
    expect(await agent.run('query($id: ID!) { node(id: $id) { id } }', { id })).toBeNull();
  }
  const seen = await history(agent, widened, 'number appliesTo previous { id } diff');
  expect(seen).toMatchObject({ totalCount: 1, nodes: [{ number: 2, appliesTo: [agent.id], previous: null }] });
  const report = await agent.run(
    '{ complianceReport { totalCount nodes { policies { diff version { appliesTo } } } } }',
  );
  expect(report.totalCount).toBe(1);
  for (const text of [JSON.stringify(seen), JSON.stringify(report)]) {
    expect(text).toContain('+ Holidays');
    expect(text).not.toMatch(new RegExp(`Salaries|${other.id}`));
  }
  expect(await refusal(acknowledge(agent, hidden))).toMatchObject({ code: 'NOT_FOUND' });

  await updatePolicy(admin, widened, { appliesTo: ['other'] });
  expect(await names(agent)).toEqual([]);
});

test('agentsLimitedBy names exactly the agents that the edit then limits', async ({ admin }) => {
  const agents = await parallel(3, (i) => admin.createAgent(`agent-${i}`, 'ACT'));
  await retire(admin, await admin.createAgent('retired'));
  const limited = async () => {
    const outcomes = await Promise.all(agents.map((agent) => agent.on(NODES[1]).tries('save_note')));
    return agents.filter((_, i) => outcomes[i] !== 'ALLOW').map(({ handle }) => handle);
  };
  expect(await limitedBy(admin, null, { enforcement: 'MANDATORY' })).toEqual(['agent-0', 'agent-1', 'agent-2']);
  let policy = await addPolicy(admin, { appliesTo: ['agent-0'] });
  await acknowledge(agents[0], policy);
  for (const [input, expected] of [
    [{ priority: 1, category: 'SECURITY', content: '\uFEFFBe brief.' }, []],
    [{ appliesTo: ['agent-0', 'agent-1'] }, ['agent-1']],
    [{ content: 'Be kind.' }, ['agent-0']],
    [{ enforcement: 'RECOMMENDED', appliesTo: ['*'] }, []],
    [{ enforcement: 'MANDATORY' }, ['agent-0', 'agent-1', 'agent-2']],
  ]) {
    const before = await limited();
    expect(await limitedBy(admin, policy, input)).toEqual(expected);
    policy = await updatePolicy(admin, policy, input);
    expect((await limited()).filter((handle) => !before.includes(handle))).toEqual(expected);
  }
});

test('bad input is refused by the name of its field', async ({ admin }) => {
  for (const input of [
    { content: ' \r\n' },
    { content: 'a\0b' },
    { content: 'a\ud800' },
    { name: '' },
    { priority: -1 },
    { appliesTo: [] },
  ]) {
    const { code, field } = await refusal(addPolicy(admin, input));
    expect([code, field]).toEqual(['BAD_USER_INPUT', Object.keys(input)[0]]);
  }
  expect(await refusal(addPolicy(admin, { content: 'a'.repeat(100_001) }))).toMatchObject({ field: 'content' });
  expect(await refusal(addPolicy(admin, { appliesTo: ['nobody'] }))).toMatchObject({ code: 'NOT_FOUND' });
  expect(await names(admin)).toEqual([]);
});
