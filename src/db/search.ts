import { type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import { distinct } from '../common/maps.ts';

const MAX_TERMS = 16;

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
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC')
    .replace(/[ßæœøłđðþıς]/g, (letter) => PLAIN[letter] ?? letter)
    .replace(UNSPACED, ' $& ');
  return ` ${folded} `.replace(/[^\p{L}\p{N}\p{M}]+/gu, ' ');
}

/**
 * How well a `searchable` column answers a query; zero if not at all. Each word of the query counts
 * by its length where a word starts with it, more where it is the whole word, and the whole phrase adds to that.
 */
export function relevance(column: PgColumn, query: string): SQL<number> {
  const phrase = searchable(query.slice(0, 1000));
  const terms = distinct([...words.segment(phrase)].map(({ segment }) => segment.trim()).filter(Boolean));
  const has = (text: string, points: SQL | number, otherwise = 0) =>
    sql`case when strpos(${column}, ${text}) > 0 then ${typeof points === 'number' ? sql.raw(`${points}`) : points} else ${sql.raw(`${otherwise}`)} end`;
  const scores = terms
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_TERMS)
    .map((term) => {
      if (term.match(UNSPACED)) return has(term, 8 * Math.min(term.length, 3));
      const weight = Math.min(term.length, 8);
      return has(` ${term}`, has(` ${term} `, 3 * weight, 2 * weight));
    });
  if (terms.length > 1) scores.push(has(phrase.trim(), 20));
  return sql<number>`(${scores.length > 0 ? sql.join(scores, sql` + `) : sql`0 + 0`})`;
}
