import fc from 'fast-check';
import { expect, test } from 'vitest';
import { visible, visibleJson, visibleValue } from '../../src/common/visible.ts';

test('ordinary text in any script is left alone', () => {
  const text = 'Grüße, 世界, שלום 🙂\n\tend';
  expect(visible(text)).toBe(text);
});

test('escaped JSON means the same', () => {
  const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
    expect(JSON.parse(visibleJson({ [text]: text }))).toEqual({ [text]: text });
  });
  fc.assert(property, { seed: 5 });
});

test('keys that look the same once escaped are numbered', () => {
  const spelling = (n) => Array.from({ length: 12 }, (_, bit) => ((n >> bit) & 1 ? '\u200b' : '\\u200b')).join('');
  const keys = Object.keys(visibleValue(Object.fromEntries(Array.from({ length: 4096 }, (_, n) => [spelling(n), n]))));
  expect([keys.length, keys.at(-1)]).toEqual([4096, `${spelling(0)} (4096)`]);
});

test('short JSON is indented, and long JSON is not blown up', () => {
  expect(visibleJson({ a: 1 })).toBe('{\n  "a": 1\n}');
  const deep = `${'['.repeat(60)}${Array(50_000).fill(0)}${']'.repeat(60)}`;
  expect(visibleJson(JSON.parse(deep))).toHaveLength(deep.length);
});
