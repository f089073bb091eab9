import { or, type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { distinct } from '../common/maps.ts';

const MAX_QUERY = 1000;
/** Each costs a pass over every row. The shortest words, which say least, are the ones left out. */
const MAX_TERMS = 10;

/** Letters that Unicode does not take apart into a base and an accent. */
const PLAIN: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
};

/** Accents, Hebrew and Arabic vowel marks, and what is invisible but for the zero-width space, which parts words. */
const IGNORED = /[\u0300-\u036f\u064b-\u0652]|(?=\p{Mn})\p{sc=Hebrew}|(?!\u200b)\p{Default_Ignorable_Code_Point}/gu;

/** Scripts that put no spaces between words, or attach particles to them. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+/gu;

const words = new Intl.Segmenter('und', { granularity: 'word' });

/**
 * Text as it is searched: lower case, without accents, with a space around every word.
 * Folded here rather than in SQL, so that no result depends on a database's locale or extensions.
 */
export function searchable(text: string) {
  const folded = text
    .normalize('NFKD')
    .toLowerCase()
    .replace(IGNORED, '')
    .normalize('NFC')
    .replace(/[ßæœøłđðþıς]/g, (letter) => PLAIN[letter] ?? letter)
    .replace(UNSPACED, ' $& ');
  return ` ${folded} `.replace(/[^\p{L}\p{N}\p{M}]+/gu, ' ');
}

/** The query as a phrase, and its longest words. */
function parse(query: string) {
  const phrase = searchable(query.slice(0, MAX_QUERY)).trim();
  const all = distinct([...words.segment(phrase)].map(({ segment }) => segment.trim()).filter(Boolean));
  return { phrase, terms: all.sort((a, b) => b.length - a.length).slice(0, MAX_TERMS) };
}

const isUnspaced = (term: string) => term.search(UNSPACED) >= 0;

const has = (column: PgColumn, text: string) => sql`strpos(${column}, ${text}) > 0`;

const hasTerm = (column: PgColumn, term: string) => has(column, isUnspaced(term) ? term : ` ${term}`);

/** Whether a `searchable` column has any `relevance` to a query. Cheaper, since it stops at the first word found. */
export const mentions = (column: PgColumn, query: string) =>
  or(...parse(query).terms.map((term) => hasTerm(column, term))) ?? sql`false`;

/**
 * How well a `searchable` column answers a query; zero if not at all. Each word of the query counts
 * by its length where a word starts with it, more where it is the whole word, and the whole phrase adds to that.
 */
export function relevance(column: PgColumn, query: string): SQL<number> {
  const { phrase, terms } = parse(query);
  const number = (value: number) => sql.raw(`${value}`);
  const points = (condition: SQL, then: SQL, otherwise = 0) =>
    sql`case when ${condition} then ${then} else ${number(otherwise)} end`;
  const scores = terms.map((term) => {
    const weight = Math.min(term.length, 8);
    const worth = isUnspaced(term)
      ? number(8 * Math.min(term.length, 3))
      : points(has(column, ` ${term} `), number(3 * weight), 2 * weight);
    return points(hasTerm(column, term), worth);
  });
  if (terms.length > 1) scores.push(points(has(column, phrase), number(20)));
  // A bare number in ORDER BY would name a column.
  return sql<number>`(${scores.length > 0 ? sql.join(scores, sql` + `) : sql`0 + 0`})`;
}
