import fc from 'fast-check';
import { expect, test } from 'vitest';
import { externalRecipients, recipientsOf } from '../../src/engine/recipients.ts';

const of = (to) => recipientsOf({ to }, ['to']);

test('recipients are distinct and lower case, from the named arguments only', () => {
  const args = { to: 'A@x.com, b@x.com', cc: [['a@X.com'], null, ''], body: 'c@x.com' };
  expect(recipientsOf(args, ['to', 'cc', 'bcc', 'constructor'])).toEqual(['a@x.com', 'b@x.com']);
});

test.each([
  ['a@x.com;b@x.com\r\nc@x.com d@x.com,', ['a@x.com', 'b@x.com', 'c@x.com', 'd@x.com']],
  ['Ann Lee <ann@x.com>, Bo <bo@x.com>', ['ann lee <ann@x.com>', 'bo <bo@x.com>']],
  ['a@x.com|b@x.com', ['a@x.com|b@x.com', 'a@x.com', 'b@x.com']],
  [
    [15550100, '#general'],
    ['15550100', '#general'],
  ],
  [{ name: 'Ann Lee', email: 'ann@x.com' }, ['{"name":"ann lee","email":"ann@x.com"}']],
  [{ ids: [1, 2] }, ['{"ids":[1,2]}', '1', '2']],
])('reads %j', (to, expected) => expect(of(to)).toEqual(expected));

test('a plain address at an internal domain is internal', () => {
  expect(externalRecipients(of("O'Neil+x@Work.com, b@else.com"), ['WORK.com'])).toEqual(['b@else.com']);
});

test.each([
  'a@sub.work.com',
  'a@work.com.else.com',
  'a@notwork.com',
  'a@wor\u212a.com',
  'a@else.com@work.com',
  '"a@else.com"@work.com',
  'a%else.com@work.com',
  'Ann <a@work.com>',
  'work.com',
  { email: 'a@work.com' },
])('%j is external', (to) => {
  expect(of(to)).not.toEqual([]);
  expect(externalRecipients(of(to), ['work.com'])).toEqual(of(to));
});

test('however addresses are written, none goes uncounted', () => {
  const style = fc.constantFrom(
    (a) => a,
    (a) => `<${a}>`,
    (a) => `Ann Lee <${a}>`,
    (a) => `"Lee, Ann" <${a}>`,
  );
  const pack = fc.constantFrom(
    ...[',', ';', ' ', '\t', '\n', '|', '/', '\u00a0', '，'].map((separator) => (list) => list.join(separator)),
    (list) => [[list]],
    (list) => ({ list }),
    (list) => list.map((email) => ({ email })),
    (list) => Object.fromEntries(list.map((address) => [address, true])),
  );
  fc.assert(
    fc.property(fc.array(style, { minLength: 1 }), pack, (styles, packed) => {
      const to = packed(styles.map((written, i) => written(`user${i}@else.com`)));
      expect(externalRecipients(of(to), ['work.com']).length).toBeGreaterThanOrEqual(styles.length);
    }),
    { seed: 1, numRuns: 500 },
  );
});
