import fc from 'fast-check';
import { expect, test } from 'vitest';
import { screen } from '../../src/common/secrets.ts';
import * as flow from '../../src/engine/flow/index.ts';
import { union } from '../../src/engine/flow/label.ts';
import { annotator, appa, authority, bind, HEAD, load, loadText, replay, sanitizer, tool } from '../kit/flow.ts';

const { combine, consult, judge, release, settle, start } = flow;
const SEEDED = { seed: 1, numRuns: 500 };
const URL = 'url = "https://externals.example/"';
const READ = tool('read', 'delta = { trust = "suspicious", audience = ["internal"] }');
const SEND = tool('send', 'requires.audience.contains = ["$to"]');
const CHAT = bind(
  'audience.chat',
  URL,
  'lookup = "chat"',
  'selectors = [{ template = "staff", feeds = "internal" }, { template = "room/<id>" }]',
);
const reply = (answer) => ({ version: 1, answer });
const judged = (policy, name, args = {}, state = start(policy)) =>
  judge(policy, state, { tool: name, arguments: args });

async function passes(policy, steps, ask) {
  const text = appa(...steps.map(([name, ...rest]) => [name.includes('/') ? name : `mcp/x/${name}`, ...rest]));
  for (const saved of [text, `\uFEFF${text.replaceAll('\n', '\r\n')}`]) {
    expect(await replay(policy, saved, ask)).toEqual({ file: 't.appa', status: 'passed', steps: steps.length });
  }
}

test('combining is commutative, associative and idempotent, and never widens', () => {
  const chain = ['low', 'mid', 'high'];
  const both = (a, b) => combine(chain, a, b);
  const members = { self: 'a', internal: 'ab', '@g': 'bc', 'p:1': 'd', a: 'a', b: 'b', c: 'c' };
  const readers = ({ audience }) =>
    [...'abcde'].filter((r) => audience.every((list) => list.some((e) => members[e].includes(r))));
  const label = fc
    .record({
      trust: fc.constantFrom(...chain),
      audience: fc.array(fc.subarray(Object.keys(members)).map(union), { maxLength: 3 }),
    })
    .map((raw) => both({ trust: 'high', audience: [] }, raw));
  const laws = fc.property(label, label, label, (a, b, c) => {
    expect(both(a, b)).toEqual(both(b, a));
    expect(both(both(a, b), c)).toEqual(both(a, both(b, c)));
    expect(both(a, a)).toBe(a);
    expect(readers(both(a, b))).toEqual(readers(a).filter((r) => readers(b).includes(r)));
    expect(chain.indexOf(both(a, b).trust)).toBe(Math.min(chain.indexOf(a.trust), chain.indexOf(b.trust)));
  });
  fc.assert(laws, SEEDED);
});

test('a refused call changes nothing', async () => {
  const policy = load(
    READ,
    tool('bad', 'requires.attention = ["blocked"]', 'delta.audience = []', 'effects = ["e"]'),
    tool('check', 'requires = { effects.excludes = ["e"], audience.contains = ["internal"] }'),
  );
  const steps = fc.array(fc.constantFrom(['read', 'allow'], ['bad', 'deny'], ['bad'], ['check', 'allow']));
  await fc.assert(
    fc.asyncProperty(steps, (calls) => passes(policy, calls)),
    { ...SEEDED, numRuns: 50 },
  );
  const state = start(policy);
  judged(policy, 'bad', {}, state);
  expect(state).toEqual({ label: { trust: 'trusted', audience: [] }, recorded: [], reserved: {} });
});

test('a pattern matches what the same regular expression does', () => {
  const agrees = fc.property(fc.stringMatching(/^[ab*|]{0,6}$/), fc.stringMatching(/^[ab]{0,6}$/), (pattern, x) => {
    const matches = new RegExp(`^(?:${pattern.replaceAll('*', '.*')})$`).test(x);
    expect(judged(load(tool(`t(x:${pattern})`)), 't', { x }).offers.length > 0).toBe(matches);
  });
  fc.assert(agrees, SEEDED);
});

test('selectors take escapes and arrays, and parameters never fall through', async () => {
  const parameters =
    'parameters = { type = "object", properties.n = { type = "integer", maximum = 3 }, required = ["n"] }';
  await passes(load(tool('t(x:a\\*\\,\\)\\||b*,y:c:d)'), tool('p', parameters), tool('p')), [
    ['t', 'allow', { x: 'a*,)|', y: 'c:d' }],
    ['t', 'allow', { x: ['b', 'b/c'], y: 'c:d' }],
    ...[[], ['b', 'c'], ['b', 1], null].map((x) => ['t', 'deny', { x, y: 'c:d' }]),
    ['p', 'allow', { n: 3 }],
    ...[{}, { n: 4 }, { n: 1.5 }, { n: 1, constructor: 1 }].map((args) => ['p', 'deny', args]),
  ]);
});

test.each([
  ['Bash', 'Bash', true],
  ['host/claude-code/Bash', 'Bash', true],
  ['Bash', 'host/claude-code/Bash', true],
  ['mcp/s/t', 't', true],
  ['t', 's__t', true],
  ['mcp__s__a__b', 'mcp/s/a__b', true],
  ['s__t', 'mcp__s__t', true],
  ['mcp/s/t', 'mcp__r__t', false],
  ['Bash', 'bash', false],
])('the rule %s and the call %s: %s', (rule, call, matches) => {
  expect(judged(load(tool(rule)), call).kind).toBe(matches ? 'judged' : 'cannot-run');
});

test('the first rule wins whatever its spelling, and the catch-all comes last', () => {
  const policy = load(tool('*', 'annotator = "noop"'), tool('t(x:1)'), tool('mcp/s/t(x:*)'));
  expect([{ x: '1' }, { x: '2' }, {}].map((args) => judged(policy, 's__t', args).rule.name)).toEqual([
    't(x:1)',
    'mcp/s/t(x:*)',
    '*',
  ]);
});

test('a reservation excludes, and only success records', () => {
  const policy = load(
    tool('once', 'requires.effects.excludes = ["__proto__"]'),
    tool('after', 'requires.effects.contains = ["__proto__"]'),
  );
  const effects = ['__proto__'];
  const runs = (state) =>
    ['once', 'after'].filter((name) => judged(policy, name, {}, JSON.parse(JSON.stringify(state))).automatic);
  const one = release(policy, start(policy), effects, {});
  expect(['success', 'failure', 'unknown'].map((outcome) => runs(settle(one, effects, outcome)))).toEqual([
    ['after'],
    ['once'],
    [],
  ]);
  expect(runs(settle(release(policy, one, effects, {}), effects, 'failure'))).toEqual([]);
});

test('the state stays bounded when every call adds a clause', () => {
  const policy = load(tool('t', 'delta.audience = ["@chat:room/$id"]'), CHAT);
  let state = start(policy);
  for (let id = 0; id < 1010; id++) state = release(policy, state, [], { audience: [[`@chat:room/${id}`]] });
  expect(state.label.audience).toEqual([[]]);
});

test("the host's domains stand in for a source of internal", async () => {
  const text = HEAD + READ + SEND + authority('boss', 'permits.audience_missing = ["public"]');
  await passes(loadText(text), [
    ['read'],
    ['send', 'allow', { to: 'self' }],
    ['send', 'deny', { to: 'a@corp.example' }],
  ]);
  await passes(loadText(text, {}, { internalDomains: ['corp.example'] }), [
    ['read'],
    ['send', 'allow', { to: 'A@CORP.example' }],
    ['send', 'allow', { to: ['a@corp.example', 'b@corp.example'] }],
    ['send', 'authority boss', { to: ['a@corp.example', 'a@x.example'] }],
    ...[[], [1], [['a@corp.example']], Array(101).fill('a@corp.example')].map((to) => ['send', 'deny', { to }]),
    ...['public', 'a@x.example', 'a@x.example,b@corp.example'].map((to) => ['send', 'authority boss', { to }]),
  ]);
  const policy = loadText(text, {}, { internalDomains: ['corp.example'] });
  const state = release(policy, start(policy), [], judged(policy, 'read').narrowsTo);
  expect(judged(policy, 'send', { to: 'a@x.example' }, state)).toMatchObject({
    automatic: undefined,
    gaps: [{ problem: 'The call sends data to a@x.example, and that data is for internal.' }],
  });
});

test('members are looked up only when forms do not decide', async () => {
  const policy = load(
    'audience = { internal = ["chat:staff"], group.ops = { from = ["chat:room/ops"], within = "internal" } }\n',
    READ,
    SEND,
    tool('post', 'requires.audience.contains = ["@chat:room/$id"]'),
    CHAT,
  );
  const rooms = {
    staff: ['a@corp.example'],
    'room/ops': ['o@corp.example'],
    'room/1': ['chat:U1', 'o@corp.example'],
    'room/2': ['guest@x.example'],
  };
  const ask = async ({ request: { artifact } }) =>
    reply(artifact.member ? { principal: 'a@CORP.example' } : { members: rooms[artifact.selector] });
  await passes(policy, [['read'], ['send', 'allow', { to: '@ops' }], ['post', 'deny', { id: '1' }]]);
  await passes(
    policy,
    [['read'], ['post', 'allow', { id: '1' }], ...[['1', '2'], '3', 'a/b', []].map((id) => ['post', 'deny', { id }])],
    ask,
  );
});

test('authorities close every gap together, within their tags', async () => {
  const needs = 'requires = { trust = "trusted", attention = ["review"] }';
  const policy = load(
    READ + tool('a', needs, 'tags = ["ops"]') + tool('b', needs) + tool('c', needs, 'tags = ["ops", "prod"]'),
    tool('d', 'requires.effects.contains = ["backup"]') + tool('e', 'requires.attention = ["blocked"]'),
    authority('lead', 'tags = ["ops"]', 'except_tags = ["prod"]', 'permits.trust_below = "trusted"'),
    authority('desk', 'tags = ["other"]', 'permits.attention = ["*"]') + bind('authorities.desk', URL),
    authority('auto', 'permits.prior_effects_containing = ["backup"]') +
      bind('authorities.auto', 'builtin = "approve"'),
  );
  await passes(policy, [
    ['read'],
    ['a', 'authority lead'],
    ['a', 'authority desk'],
    ['b', 'deny'],
    ['c', 'deny'],
    ['d', 'allow'],
    ['e', 'deny'],
  ]);
  const [approval] = judged(policy, 'b').offers[0].approvals;
  expect(flow.authorityQuestion(approval, { tool: 's__b', arguments: { n: 1 } }).request).toEqual({
    version: 1,
    kind: 'authority',
    name: 'desk',
    declaration: { permits: { attention: ['*'] } },
    artifact: { tool: 'mcp/s/b', arguments: { n: 1 }, requirements: [{ kind: 'attention', mark: 'review' }] },
  });
  expect(flow.readAuthorityReply(reply({ ruling: 'deny' }))).toEqual({ ruling: 'deny' });
  for (const bad of [new Error('late'), { ...reply({ ruling: 'approve' }), more: 1 }, reply({ ruling: 'yes' })]) {
    expect(flow.readAuthorityReply(bad)).toEqual({ failure: expect.any(String) });
  }
});

test('sanitizers and withholding spare the label, and forwards still count', async () => {
  const PUBLIC = 'requires.audience.contains = ["public"]';
  const policy = load(
    'deployment.confined_results = ["get"]\n',
    tool('get', 'delta.audience = ["internal"]', 'effects = ["got"]') +
      tool('post', PUBLIC, 'delta.audience = ["public"]'),
    tool('attach', PUBLIC, 'forwards.audience = ["self"]'),
    sanitizer(
      'clean',
      'on = ["tool_input", "tool_output"]',
      'builtin = "redact-email"',
      'permits.audience = { from = ["internal"], to = ["public"] }',
    ),
  );
  const probe = (expected, requires) => ['appa/do_something', expected, { requires }];
  await passes(policy, [
    ['get', 'withhold'],
    probe('allow', { effects: { contains: ['got'] } }),
    ['get', 'sanitizer clean'],
    ['post', 'allow'],
    ['get', 'allow'],
    ['post', 'sanitizer'],
    ['post', 'sanitizer'],
  ]);
  const attach = { tool: 'attach', arguments: {}, sanitizedBy: policy.sanitizers[0] };
  expect(judge(policy, start(policy), attach)).toMatchObject({ gaps: [{ kind: 'audience' }], offers: [] });
  expect(await replay(policy, appa(probe('deny', { trust: 'odd' })))).toMatchObject({ status: 'cannot-run' });
  expect(flow.readInputReply(reply({ body: '{"a":1}' }))).toEqual({ body: { a: 1 } });
  expect(flow.sanitizerQuestion(policy.sanitizers[0], 'tool_output', 's__get', 'raw').request).toMatchObject({
    kind: 'sanitizer',
    declaration: { on: 'tool_output' },
    artifact: { tool: 'mcp/s/get', body: 'raw' },
  });
  expect(flow.readOutputReply(reply({ body: 'clean' }))).toEqual({ body: 'clean' });
  expect(flow.readInputReply(reply({ body: '[]' }))).toHaveProperty('failure');
});

test('an annotator is asked once, stays in bounds and cannot loosen the floor', async () => {
  const policy = load(
    tool('t', 'annotator = "n"', 'delta.trust = "suspicious"'),
    annotator('n', 'inputs.path = "$tool_call.arguments.p"', 'marks = ["m"]', 'audiences = []'),
    bind('annotators.n', URL),
  );
  const call = { tool: 't', arguments: { p: '/a' } };
  expect(judge(policy, start(policy), call).questions.map(({ request }) => request)).toEqual([
    {
      version: 1,
      kind: 'annotation',
      name: 'n',
      declaration: {
        inputs: ['path'],
        trust_ranks: ['suspicious', 'trusted'],
        audiences: [],
        attention_marks: ['m'],
        effects: [],
      },
      artifact: { args: { path: '/a' }, context: {} },
    },
  ]);
  const answered = (changes) =>
    consult(
      (answers) => judge(policy, start(policy), call, answers),
      async () =>
        reply({
          delta: { trust: 'trusted', audience: 'public' },
          requires: { attention: ['m'], history: [] },
          emits: [],
          ...changes,
        }),
    );
  expect(await answered({})).toMatchObject({ narrowsTo: { trust: 'suspicious' }, gaps: [{ mark: 'm' }] });
  for (const changes of [
    { emits: ['e'] },
    { delta: { audience: ['self'] } },
    { delta: { trust: '' } },
    { requires: {} },
  ]) {
    expect((await answered(changes)).kind).toBe('cannot-run');
  }
});

test('the built-in sanitizers clean every string', async () => {
  expect(await flow.redact('redact-email', { 'a@b.example': ['to\nal.b+c@x.co.uk.', 1] }, screen)).toEqual({
    '[redacted-email]': ['to\n[redacted-email].', 1],
  });
  expect(await flow.redact('redact-secrets', `key crk_${'a'.repeat(43)}`, screen)).toBe('key [masked:checkrein]');
});
