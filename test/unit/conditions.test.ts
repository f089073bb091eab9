import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileCondition, Scope } from '../../src/engine/conditions.ts';

const facts = {
  tool: 'pay',
  workflow: 'apply_scenario',
  arguments: { amount: 100, note: 'Hello', lines: [{ sku: 'a1' }], constructor: { constructor: 1 }, urgent: true },
  recipients: ['a@work.com', 'b@else.com'],
  internalDomains: ['work.com'],
  secrets: ['github'],
  agent: { id: 'agt_1', handle: 'billing', tier: 'ACT' },
  now: Date.UTC(2030, 0, 1, 9),
};
const run = (source, changes = {}) => compileCondition(source)(new Scope({ ...facts, ...changes }));

test.each([
  ['call.tool == "pay" && call.workflow == "apply_scenario"', true],
  ['agent.id == "agt_1" && agent.handle == "billing" && agent.tier == "ACT"', true],
  ['call.arguments.amount > 100', false],
  ['call.arguments.amount > 99', true],
  ['call.arguments.amount == 100', true],
  ['call.arguments.amount != 100', false],
  ['call.arguments.amount in [1, 100]', true],
  ['call.arguments.amount in [1, 2.5]', false],
  ['call.arguments.amount * 2.0 > 150', true],
  ['call.arguments.constructor.constructor == 1', true],
  ['call.arguments.urgent', true],
  [String.raw`call.text == "a1\nHello"`, true],
  ['call.text.matches("(?i)HELLO")', true],
  ['call.externalRecipients == ["b@else.com"] && size(call.recipients) == 2', true],
  ['"github" in call.secrets', true],
  ['now.getHours() == 9 && now - duration("1h") < now', true],
  ['\ufeffcall.tool\r\n\r\n== "pay"', true],
  ['has(call.arguments.other) && call.arguments.other > 1', false],
  ['call.arguments.other > 1', 'missing'],
  ['call.arguments["toString"] == 1', 'missing'],
  ['call.arguments.lines[1].sku == "a"', 'missing'],
  ['call.arguments.lines.exists(l, l.price > 1)', 'missing'],
  ['call.arguments.note > 1', 'failed'],
  ['call.arguments.note', 'failed'],
  ['call.arguments.amount.matches("1")', 'failed'],
  ['call.text.matches(call.arguments.note + "(")', 'failed'],
  ['{"a": true}[call.tool]', 'failed'],
])('%s is %s', (source, expected) => expect(run(source)).toBe(expected));

test('a tool may have no recipients and no workflow', () => {
  expect(run('size(call.recipients) > 0', { recipients: null })).toBe('missing');
  expect(run('size(call.externalRecipients) > 0', { recipients: null })).toBe('missing');
  expect(run('size(call.externalRecipients) > 0', { recipients: [] })).toBe(false);
  expect(run('call.workflow == "apply_scenario"', { workflow: null })).toBe(false);
});

test.each([
  ['', /line 1, column 1/],
  ['true &&\n  )', /line 2, column 3/],
  ['decision.outcome == "DENY"', /Unknown variable: decision/],
  ['call.tol == "a"', /tol.*column/],
  ['agent.name == "a"', /name.*column/],
  ['call.tool > 1', /string > int/],
  ['call.tool', /true or false/],
  ['call.text.matches(1)', /string\.matches\(int\)/],
  ['call.secrets.exists(s, s.matches("(?=a)"))', /Invalid pattern.*column 34/],
  [`call.text.matches("${'a{1000}'.repeat(5)}")`, /too many repetitions/],
  [`true${' '.repeat(4096)}`, /at most 4096/],
  ['('.repeat(4000), /maxDepth/],
])('refuses source %#', (source, message) => {
  expect(() => compileCondition(source, 'ceiling')).toThrow(
    expect.objectContaining({ code: 'BAD_USER_INPUT', field: 'ceiling', message: expect.stringMatching(message) }),
  );
});

// JavaScript's own engine does not read `\pL` as a letter, so a match shows that RE2 ran.
test.each([
  'M',
  '[1].exists(x, M)',
  '[1].all(x, [2].exists_one(y, M))',
  'size([1].filter(x, M)) == 1',
  '[1].map(x, M)[0]',
  '[1].map(x, M, M)[0]',
  'cel.bind(x, M, x && M)',
  '{"a": M}.a ? !!M : false',
  String.raw`["^\\pL+$"].exists(p, call.arguments.note.matches(p))`,
])('patterns run on RE2 in %s', (form) => {
  expect(run(form.replaceAll('M', () => String.raw`call.tool.matches("^\\pL+$")`))).toBe(true);
});

test('input that would stall a backtracking engine is answered', () => {
  expect(run('call.text.matches("^(a+)+$")', { arguments: { a: `${'a'.repeat(100_000)}!` } })).toBe(false);
  expect(run('duration(call.text) > duration("1s")', { arguments: { a: '1'.repeat(100_000) } })).toBe('failed');
});

test('a comparison holds for numbers and fails for anything else', () => {
  const condition = compileCondition('call.arguments.a > 100');
  fc.assert(
    fc.property(fc.jsonValue(), (a) => {
      expect(condition(new Scope({ ...facts, arguments: { a } }))).toBe(typeof a === 'number' ? a > 100 : 'failed');
    }),
    { seed: 1, numRuns: 300 },
  );
});
