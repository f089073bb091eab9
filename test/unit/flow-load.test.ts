import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coverage, FlowError, judge, parseTest, STARTING_POLICY, start } from '../../src/engine/flow/index.ts';
import { annotator, appa, authority, bind, HEAD, load, loadText, sanitizer, tool } from '../kit/flow.ts';

const URL = 'url = "https://externals.example/"';
const PROVIDER = bind('audience.hr', URL, 'selectors = [{ template = "team/<id>" }]');
const CLEANS = 'permits.audience = { from = ["internal"], to = ["public"] }';
const INPUT = 'on = ["tool_input"]';
const REDACTS = 'builtin = "redact-email"';
const NOOP = 'annotator = "noop"';

function failure(work) {
  try {
    work();
  } catch (error) {
    expect(error).toBeInstanceOf(FlowError);
    return error;
  }
  throw new Error('It loaded.');
}

test.each([
  ['Invalid TOML', 3, 'x = = 1'],
  ['Unknown key "policy.tool.requires.trusts"', 6, tool('a', '[policy.tool.requires]', 'trusts = "x"')],
  ['Unknown key "policy.tool.parameters.pattern"', 5, tool('a', 'parameters = { type = "object", pattern = "x" }')],
  ['"policy.tool.name" is required', 3, '[[policy.tool]]'],
  [
    'Unknown rank "high"',
    10,
    tool('a', 'description = """', '[[policy.tool]] # "', '"""') + tool('b', 'delta.trust = "high"'),
  ],
  ['Unknown group', 5, tool('a', 'delta.audience = ["@x"]')],
  ['Unknown provider', 5, tool('a', 'delta.audience = ["@x:y"]')],
  ['fits no template', 5, tool('a', 'delta.audience = ["@hr:$id/1"]') + PROVIDER],
  ['feeds = "internal"', 3, `audience.internal = ["hr:team/1"]\n${PROVIDER}`],
  ['Unknown annotator', 5, tool('a', 'annotator = "x"')],
  ['at least one rank', 3, 'trust_chain = []'],
  ['none twice', 3, 'trust_chain = ["a", "a"]'],
  ['must end the name', 4, tool('a(x:1')],
  ['must end the name', 4, tool('a(x:1)2)')],
  ['argument:pattern', 4, tool('a()')],
  ['twice', 4, tool('a(x:1,x:2)')],
  ['cannot escape', 4, tool('a(x:\\d)')],
  ['not a tool name', 4, tool('mcp/a/*')],
  ['not a tool name', 4, tool('mcp/a__b/c')],
  ['only entry', 5, tool('a', 'delta.audience = ["public", "x"]')],
  ['both "self" and "internal"', 5, tool('a', 'delta.audience = ["self", "internal"]')],
  ['1 to 512', 5, tool('a', 'delta.audience = [""]')],
  ['not allowed here', 5, tool('a', 'delta.audience = ["$to"]')],
  ['not allowed here', 5, tool('a', 'forwards.audience = ["@hr:team/$id"]') + PROVIDER],
  ['only entry', 5, tool('a', 'delta.audience = ["@hr:team/$id", "x"]') + PROVIDER],
  ['reserved', 4, tool('appa/x/y')],
  ['only one catch-all', 6, tool('*', NOOP) + tool('*', NOOP)],
  ['cannot have a selector', 4, tool('*(a:b)', NOOP)],
  ['cannot have "tags"', 5, tool('*', 'tags = ["a"]', NOOP)],
  ['must name an annotator', 3, tool('*')],
  ['beside an annotator', 5, tool('a', 'effects = ["e"]', NOOP)],
  ['beside an annotator', 5, tool('a', 'requires.audience.contains = ["$to"]', NOOP)],
  ['already declared', 6, authority('a', 'permits.attention = ["m"]').repeat(2)],
  ['already bound', 8, sanitizer('s', INPUT, CLEANS, REDACTS) + bind('sanitizers.s', URL)],
  ['permits nothing', 5, authority('a', 'permits = {}')],
  ['"blocked"', 5, authority('a', 'permits.attention = ["blocked"]')],
  ['exactly one of audience', 6, sanitizer('s', INPUT, 'permits = {}')],
  ['exactly one of audience', 6, sanitizer('s', INPUT, CLEANS, 'permits.trust = { from = "trusted", to = "trusted" }')],
  ['cannot change trust', 6, sanitizer('s', INPUT, 'permits.trust = { from = "trusted", to = "trusted" }')],
  ['needs deployment.confined_results', 5, sanitizer('s', 'on = ["tool_output"]', CLEANS, REDACTS)],
  ['confined tool "b"', 5, `deployment.confined_results = [\n"a",\n"b"]\n${tool('a')}`],
  ['sanitizer "s" has no binding', 3, sanitizer('s', INPUT, CLEANS)],
  ['annotator "n" has no binding', 3, annotator('n')],
  ['recorder "r" has no binding', 5, tool('a', 'recorder = "r"')],
  ['exactly one of url', 3, bind('audience.p', 'selectors = []')],
  ['No authority "a"', 3, bind('authorities.a', URL)],
  ['HTTPS', 4, bind('audience.p', 'url = "http://externals.example/"')],
])('a policy is refused: %s, at line %i', (reason, line, body) => {
  for (const text of [HEAD + body, `\uFEFF${(HEAD + body).replaceAll('\n', '\r\n')}`]) {
    expect(failure(() => loadText(text))).toMatchObject({
      file: 'root.toml',
      line,
      reason: expect.stringContaining(reason),
    });
  }
});

test('a wrong version, and what a battery may not do, name the file at fault', () => {
  expect(failure(() => loadText('[policy]\nversion = 1')).message).toMatch(/^root.toml:2: .*version 2/);
  const root = `include = ["b.toml"]\n${HEAD}${tool('a')}`;
  expect(failure(() => loadText(root)).message).toMatch(/^root.toml:1: .*no such file/);
  for (const [text, message] of [
    [`include = ["c"]\n${HEAD}`, /^b.toml:1: .*cannot include/],
    [`${HEAD}[externals]\ntimeout_ms = 1`, /^b.toml:4: Only the root/],
    [`${HEAD}trust_chain = ["x"]`, /^b.toml:3: Only the root/],
    [`${HEAD}deployment.confined_results = ["a"]`, /^b.toml:3: No rule of this file/],
  ]) {
    expect(failure(() => loadText(root, { 'b.toml': text })).message).toMatch(message);
  }
});

const ROOT = `include = ["*.toml"]
server_aliases.git = ["hub", "lab"]
aliases.tool.mail.send = [{ name = "post__deliver", args = { to = "rcpt" } }]
${HEAD}${tool('mcp/git/push(branch:main)')}${tool('tool/mail/send(to:a*)')}${sanitizer('s', INPUT, CLEANS, REDACTS)}`;
const FILES = {
  'z.toml': HEAD + tool('mcp/git/push') + sanitizer('unbound', INPUT, CLEANS),
  'a.toml': `${HEAD}deployment.confined_results = ["read"]\n${tool('read', 'annotator = "n"')}${annotator('n')}${bind('annotators.n', 'command = ["x"]', 'token_env = "T"')}${sanitizer('s', INPUT, CLEANS)}${bind('sanitizers.s', URL)}`,
};

test('batteries follow the root, which replaces their sanitizers; bindings and coverage say where they come from', () => {
  const policy = loadText(ROOT, FILES, { always: [{ path: 'own', text: HEAD + tool('remember') }] });
  expect(policy.files).toEqual(['root.toml', 'a.toml', 'z.toml', 'own']);
  expect(policy.bindings).toMatchObject([
    { kind: 'annotators', name: 'n', command: ['x'], tokenEnv: 'T', file: 'a.toml' },
    { kind: 'sanitizers', name: 's', builtin: 'redact-email', file: 'root.toml' },
  ]);
  expect(policy.warnings).toMatchObject([{ file: 'z.toml', reason: expect.stringContaining('left out') }]);
  expect(coverage(policy, 'lab__push')).toMatchObject({
    by: 'root',
    rules: [{ file: 'root.toml' }, { file: 'z.toml' }],
  });
  expect(['remember', 'git__push'].map((name) => coverage(policy, name).by)).toEqual(['battery', 'none']);
  expect(coverage(loadText(STARTING_POLICY), 'x').by).toBe('noop');
  expect(coverage(load(tool('*', NOOP, 'requires.trust = "trusted"')), 'x').by).toBe('catch-all');
  const offers = (args) => judge(policy, start(policy), { tool: 'mcp/post/deliver', arguments: args }).offers.length;
  expect([{ rcpt: 'al' }, { to: 'al', rcpt: 'bo' }, { to: 'al' }].map(offers)).toEqual([1, 0, 0]);
});

test('the effective text loads to the same meaning', () => {
  const meaning = ({ rules, confined, sanitizers, bindings, limits }) =>
    JSON.stringify([rules, confined.find('read'), sanitizers, bindings, limits], (key, value) =>
      ['file', 'line', 'origin'].includes(key) ? undefined : value,
    );
  const policy = loadText(ROOT, FILES);
  expect(meaning(loadText(policy.effectiveText()))).toBe(meaning(policy));
});

test('what is unsupported loads with a warning, and cannot run', () => {
  const policy = load(
    tool('a', 'recorder = "r"') + tool('b', 'annotator = "n"') + annotator('n'),
    ...['recorders.r', 'context.c', 'annotators.n'].map((path) => bind(path, URL)),
  );
  expect(policy.warnings).toHaveLength(2);
  for (const name of ['a', 'b']) {
    expect(judge(policy, start(policy), { tool: name, arguments: {} }).reason).toMatch(/not supported/);
  }
});

test.each([
  ['Bash {}', 1, 'canonical'],
  ['mcp/a/b { x: 1 }', 1, 'Expected'],
  ['\nmcp/a/b {\n x: 1,\n}', 3, 'no comma'],
  ['mcp/a/b {\n x: 1\n x: 2\n}', 3, 'repeated'],
  ['# c\nmcp/a/b {\n x: 1', 2, 'never closed'],
  ['expect allow', 1, 'must follow'],
  ['mcp/a/b {}\nexpect allow me', 2, 'After "expect"'],
])('the test %j is refused', (text, line, reason) => {
  expect(failure(() => parseTest({ path: 't', text }))).toMatchObject({
    line,
    reason: expect.stringContaining(reason),
  });
});

test('no text crashes the loaders', () => {
  const trajectory = appa(['mcp/a/b', 'authority x', { to: ['a'] }], ['mcp/a/c', 'deny']);
  const piece = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom(...'[]{}"\'\\.,=#\n\r*$@', '__proto__', 'constructor', '"""'),
  );
  const mutate = (text, edits) =>
    edits.reduce((t, [at, cut, put]) => t.slice(0, at % t.length) + put + t.slice((at % t.length) + cut), text);
  const attempt = (text) => {
    for (const work of [() => loadText(text, FILES).effectiveText(), () => parseTest({ path: 't', text })]) {
      try {
        work();
      } catch (error) {
        if (!(error instanceof FlowError)) throw error;
      }
    }
  };
  const edits = fc.array(fc.tuple(fc.nat(2000), fc.nat(6), piece), { maxLength: 3 });
  const texts = fc.constantFrom(ROOT, FILES['a.toml'], trajectory);
  fc.assert(
    fc.property(texts, edits, (text, changes) => attempt(mutate(text, changes))),
    { seed: 1, numRuns: 2000 },
  );
  for (const text of [`[${'a.'.repeat(50_000)}a]`, `a = ${'['.repeat(50_000)}`, `a = """${'\\n'.repeat(900_000)}"""`]) {
    expect(failure(() => loadText(text)).line).toBe(1);
  }
});
