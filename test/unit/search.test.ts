import fc from 'fast-check';
import { expect, test } from 'vitest';
import { searchable } from '../../src/db/search.ts';

test.for([
  ['Crème BRÛLÉE!', ' creme brulee '],
  ['Straße, STRAẞE', ' strasse strasse '],
  ['İstanbul ıslak', ' istanbul islak '],
  ['ΟΔΌΣ οδός', ' οδοσ οδοσ '],
  ['ЁЖ', ' еж '],
  ['Việt Đà', ' viet da '],
  ['ＡＰＩキーをｶﾞｲﾄﾞ', ' api キーをガイド '],
  ['co\u00adoperate', ' cooperate '],
  ['one\u200btwo', ' one two '],
  ['⚠️Overdue', ' overdue '],
  ['كَتَبَ שָׁלוֹם', ' كتب שלום '],
  ['%_\\\0', ' '],
])('%j is searched as %j', ([text, folded]) => expect(searchable(text)).toBe(folded));

test('composed and decomposed text fold alike, to text that PostgreSQL can hold', () => {
  const holds = (text) => {
    const folded = searchable(text);
    expect(searchable(text.normalize('NFD'))).toBe(folded);
    expect(folded.isWellFormed() && !folded.includes('\0')).toBe(true);
  };
  fc.assert(fc.property(fc.string({ unit: 'binary' }), holds), { seed: 1, numRuns: 500 });
});
