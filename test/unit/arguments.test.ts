import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalArguments } from '../../src/engine/arguments.ts';

const json = (value) => canonicalArguments(value).json;
const refusal = (code) => expect.objectContaining({ code, field: 'arguments' });
const nested = (levels) => JSON.parse(`${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`);

test('no arguments are an empty object', () => {
  for (const value of [null, undefined]) expect(canonicalArguments(value)).toEqual({ value: {}, json: '{}' });
});

test('keys are sorted at every level, and unset ones dropped', () => {
  expect(json({ b: [{ z: 1, y: null }], 10: true, 9: 'x', a: undefined })).toBe(
    '{"10":true,"9":"x","b":[{"y":null,"z":1}]}',
  );
});

test('awkward keys and text survive', () => {
  const text = String.raw`{"__proto__":{"a":1},"constructor":"\u0000","toJSON":"\ud800"}`;
  expect(json(JSON.parse(text))).toBe(text);
  expect(json(Object.assign(Object.create(null), { a: 1 }))).toBe('{"a":1}');
});

test.each([[[]], ['{}'], [0], [false], [JSON.parse('{"a":[1e999]}')], [{ a: new Date(0) }], [{ a: 1n }]])(
  'refuses %o',
  (value) => expect(() => json(value)).toThrow(refusal('BAD_USER_INPUT')),
);

test('the limit is 1 MiB of UTF-8, to the byte', () => {
  const a = 'é'.repeat((2 ** 20 - 8) / 2);
  expect(Buffer.byteLength(json({ a }))).toBe(2 ** 20);
  expect(() => json({ a: `${a}x` })).toThrow(refusal('TOO_LARGE'));
});

test('the limit is 64 levels', () => {
  expect(JSON.parse(json(nested(64)))).toEqual(nested(64));
  for (const levels of [65, 100_000]) expect(() => json(nested(levels))).toThrow(refusal('TOO_LARGE'));
});

test('any object round-trips, whatever the order of its keys', () => {
  const objects = fc.dictionary(fc.string({ unit: 'binary' }), fc.jsonValue({ stringUnit: 'binary', maxDepth: 4 }));
  fc.assert(
    fc.property(objects, (value) => {
      expect(JSON.parse(json(value))).toEqual(JSON.parse(JSON.stringify(value)));
      expect(json(Object.fromEntries(Object.entries(value).reverse()))).toBe(json(value));
    }),
    { seed: 1 },
  );
});
