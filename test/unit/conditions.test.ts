import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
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

test.each(['UTC', 'America/New_York', 'Australia/Lord_Howe'])('zones are right on a server in %s', (zone) => {
  vi.stubEnv('TZ', zone);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [moment, source] of [
    ['2030-03-31T00:59:59Z', 'now.getHours("Europe/Berlin") == 1'],
    ['2030-03-31T01:00:00Z', 'now.getHours("Europe/Berlin") == 3'],
    ['2030-10-27T00:30:00Z', 'now.getHours("Europe/Berlin") == 2'],
    ['2030-10-27T01:30:00Z', 'now.getHours("Europe/Berlin") == 2'],
    // New York has no 2:30 on this day.
    ['2030-03-10T01:30:00Z', 'now.getHours("Europe/Berlin") == 2'],
    ['2030-07-01T00:00:00Z', 'now.getDayOfYear() == 181 && now.getDayOfYear("America/Lima") == 180'],
    ['2030-07-01T00:00:00Z', 'now.getMinutes("Asia/Kathmandu") == 45 && now.getHours("-03:30") == 20'],
    ['2030-07-01T00:00:07Z', 'now.getHours("UTC") == 0 && now.getSeconds("UTC") == 7'],
    ['2030-12-31T15:00:00Z', 'now.getFullYear("Asia/Tokyo") == 2031 && now.getMonth("Asia/Tokyo") == 0'],
    ['2030-12-31T15:00:00Z', 'now.getDate("Asia/Tokyo") == 1 && now.getDayOfMonth("Asia/Tokyo") == 0'],
    ['2030-12-31T15:00:00Z', 'now.getDayOfWeek("Asia/Tokyo") == 3 && duration("2h").getHours() == 2'],
  ]) {
    expect(run(source, { now: Date.parse(moment) }), `${source} at ${moment}`).toBe(true);
  }
});

test.each([
  ['A.xs.exists(x, A.xs.exists(y, x + y < 0.0))', 'failed'],
  ['A.xs.exists(x, -1.0 - x in A.xs)', 'failed'],
  ['A.xs.map(x, A.xs).exists(ys, -1.0 in ys)', 'failed'],
  ['A.xs.exists(x, call.text.matches("b"))', 'failed'],
  ['A.rows.exists(r, r.exists(x, r.exists(y, x + y < 0.0)))', 'failed'],
  ['A.rows.exists(r, r.exists(x, x < A.least))', false],
  ['A.xs.exists(x, A.xs[int(x)] != x)', false],
])('over large arguments, %s is %s, and the next call starts afresh', (source, expected) => {
  const condition = compileCondition(source.replaceAll('A.', 'call.arguments.'));
  const of = (size) => {
    const xs = Array.from({ length: size }, (_, i) => i);
    return condition(new Scope({ ...facts, arguments: { xs, rows: [xs], least: 0, text: 'a'.repeat(size) } }));
  };
  expect([of(100_000), of(100)]).toEqual([expected, false]);
});
